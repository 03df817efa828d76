// The writer: plain INSERTs, which know nothing of the views.

import { setTimeout } from "node:timers/promises";
import type { Pool } from "pg";

/** Flies the table's own flights again after its last week, an hour every 100 ms, until stopped. */
export async function replay(pool: Pool, stop: AbortSignal): Promise<void> {
  // Whole weeks, so that weekends stay weekends.
  const { rows } = await pool.query<{ next: string; weeks: number }>(`
    SELECT (date_trunc('hour', max(departed_at)) + interval '1 hour')::text AS next,
           greatest(1, (max(departed_at)::date - min(departed_at)::date) / 7) AS weeks
    FROM flights`);
  const { next, weeks } = rows[0]!;

  for (let hour = 0; !stop.aborted; hour++) {
    await pool.query(
      `INSERT INTO flights
       SELECT departed_at + make_interval(weeks => $2), delay, distance, origin, destination
       FROM flights
       WHERE departed_at >= $1::timestamp + make_interval(weeks => -$2, hours => $3)
         AND departed_at < $1::timestamp + make_interval(weeks => -$2, hours => $3 + 1)`,
      [next, weeks, hour],
    );
    await setTimeout(100);
  }
}
