-- State tables.

CREATE FUNCTION matview_ch.set_engine(
	tbl regclass, engine text DEFAULT NULL, order_by text DEFAULT NULL,
	merge_with text DEFAULT NULL, version name DEFAULT NULL, is_deleted name DEFAULT NULL,
	ttl text DEFAULT NULL) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_set_engine';
COMMENT ON FUNCTION matview_ch.set_engine
	IS 'makes a table a state table: summing, aggregating, replacing, null or plain';

CREATE FUNCTION matview_ch.optimize(rel regclass) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_optimize';
COMMENT ON FUNCTION matview_ch.optimize IS 'merges and expires a state table or a view now';

CREATE FUNCTION matview_ch.final_support(internal) RETURNS internal
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_final_support';
COMMENT ON FUNCTION matview_ch.final_support IS 'internal: lets the planner inline final()';

CREATE FUNCTION matview_ch.final(tbl anyelement) RETURNS SETOF anyelement
	LANGUAGE c STABLE PARALLEL SAFE SUPPORT matview_ch.final_support
	AS 'MODULE_PATHNAME', 'matview_ch_final';
COMMENT ON FUNCTION matview_ch.final IS 'a state table as if fully merged: final(NULL::tbl)';

CREATE FUNCTION matview_ch.lesser_row(anyelement, anyelement) RETURNS anyelement
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_lesser_row';
COMMENT ON FUNCTION matview_ch.lesser_row IS 'internal: the lesser of two rows, by their bytes';

CREATE AGGREGATE matview_ch.least_row(anyelement) (
	SFUNC = matview_ch.lesser_row, COMBINEFUNC = matview_ch.lesser_row, STYPE = anyelement,
	PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.least_row(anyelement)
	IS 'internal: the row whose values a merge keeps';

CREATE FUNCTION matview_ch.row_field(fields record, number integer, like_this anyelement)
	RETURNS anyelement
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_row_field';
COMMENT ON FUNCTION matview_ch.row_field IS 'internal: a field of an anonymous row';

CREATE FUNCTION matview_ch.catch_up(sequence regclass, number bigint) RETURNS text
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_catch_up';
COMMENT ON FUNCTION matview_ch.catch_up IS 'internal: moves a sequence past a number, and returns NULL';

CREATE FUNCTION matview_ch.null_handler(internal) RETURNS table_am_handler
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_null_handler';
COMMENT ON FUNCTION matview_ch.null_handler IS 'internal: the storage of the null engine';

CREATE ACCESS METHOD matview_ch_null TYPE TABLE HANDLER matview_ch.null_handler;
COMMENT ON ACCESS METHOD matview_ch_null IS 'stores nothing; chosen by set_engine(tbl, ''null'')';

