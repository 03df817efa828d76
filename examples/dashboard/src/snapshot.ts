// Everything that the page shows, read from the views.

import type { Pool } from "pg";

export type Row = Record<string, string | number | null>;

export interface Snapshot {
  days: { day: string; flights: number; delay: number | null }[];
  airports: Row[];
  delays: Row[];
  health: Row[];
}

const PANELS: Record<keyof Snapshot, string> = {
  days: `
    SELECT day, flights, round(delay, 1) AS delay
    FROM (SELECT * FROM days ORDER BY day DESC LIMIT 45) AS latest ORDER BY day`,
  airports: `
    SELECT origin AS "Airport", flights AS "Flights", round(delay) AS "Mean delay (min)",
           routes AS "Routes"
    FROM airport_months WHERE month = (SELECT max(month) FROM airport_months)
    ORDER BY flights DESC, origin LIMIT 3`,
  delays: `
    SELECT to_char(departed_at, 'Mon DD, HH24:MI') AS "Departed", origin AS "From",
           destination AS "To", delay AS "Delay (min)"
    FROM longest_delays ORDER BY delay DESC NULLS LAST`,
  health: `
    SELECT v.view AS "View", v.kind AS "Kind", v.status AS "Status",
           v.unmerged_rows AS "Unmerged rows", v.total_bytes / 1024 AS "Size (kB)",
           to_char(coalesce(r.last_success_time, m.last_merge_time), 'HH24:MI:SS') AS "Last job",
           date_trunc('second', v.overdue)::text AS "Overdue",
           nullif(coalesce(r.exception, m.exception), '') AS "Error"
    FROM matview_ch.views v
    LEFT JOIN matview_ch.view_refreshes r USING (database, view)
    LEFT JOIN matview_ch.merges m
           ON to_regclass(format('%I.%I', m.database, m.view))
            = coalesce(v.target, v.relation)
    ORDER BY 1`,
};

/** One statement has one snapshot, so the live views all show the same flights. */
export async function readSnapshot(pool: Pool): Promise<Snapshot> {
  const columns = Object.entries(PANELS).map(
    ([name, query]) => `(SELECT coalesce(json_agg(panel), '[]') FROM (${query}) AS panel) AS ${name}`,
  );
  const { rows } = await pool.query<Snapshot>(`SELECT ${columns.join(", ")}`);
  return rows[0]!;
}
