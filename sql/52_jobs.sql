-- Running, stopping and waiting for jobs.

CREATE FUNCTION matview_ch.refresh_view(
	view regclass, wait boolean DEFAULT true, scope text DEFAULT NULL) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_refresh_view';
COMMENT ON FUNCTION matview_ch.refresh_view
	IS 'refreshes a view now, or with wait => false queues a refresh for after commit';

CREATE FUNCTION matview_ch.wait_view(view regclass, timeout interval DEFAULT NULL) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_wait_view';
COMMENT ON FUNCTION matview_ch.wait_view
	IS 'waits for the running, queued or due work on a view, and raises its error if it failed';

CREATE FUNCTION matview_ch.stop_view(view regclass DEFAULT '-', cancel boolean DEFAULT true)
	RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_stop_view';
COMMENT ON FUNCTION matview_ch.stop_view
	IS 'stops the scheduled refreshes of a view, or of all the caller''s views';

CREATE FUNCTION matview_ch.start_view(view regclass DEFAULT '-') RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_start_view';
COMMENT ON FUNCTION matview_ch.start_view
	IS 'resumes the scheduled refreshes of a view, or of all the caller''s views';

CREATE FUNCTION matview_ch.cancel_view(view regclass) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_cancel_view';
COMMENT ON FUNCTION matview_ch.cancel_view IS 'fails the running refresh of a view';

CREATE PROCEDURE matview_ch.run_pending()
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_run_pending';
COMMENT ON PROCEDURE matview_ch.run_pending
	IS 'does the refreshes, merges and expiry that are due for the caller''s views';

