-- The monitoring views.

CREATE OR REPLACE VIEW matview_ch.views AS
SELECT d.database, d.view, d.kind, matview_ch.sources_of(d.relation) AS sources,
	   d.target, d.refresh, matview_ch.query_of(d.relation) AS definition,
	   (matview_ch.status_of(d.relation)).status,
	   matview_ch.unmerged_rows(CASE d.kind WHEN 'incremental' THEN d.target ELSE d.relation END)
		   AS unmerged_rows,
	   matview_ch.stored_bytes(d.relation) AS total_bytes,
	   (matview_ch.refresh_state(d.relation)).overdue,
	   (matview_ch.status_of(d.relation)).detail AS status_detail,
	   (matview_ch.status_of(d.relation)).progress, (matview_ch.status_of(d.relation)).read_rows,
	   d.owner, d.relation, matview_ch.settings_of(d.relation) AS settings,
	   (matview_ch.toll_of(d.relation)).blocks AS written_blocks,
	   (matview_ch.toll_of(d.relation)).milliseconds AS write_time_ms,
	   matview_ch.plan_of(d.relation) AS plan,
	   matview_ch.groups_to_recompute(d.relation) AS groups_to_recompute
FROM matview_ch.definitions() AS d
WHERE d.kind <> 'state table';

