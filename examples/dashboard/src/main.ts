// Streams flights into the database that PGHOST and its kin name, and serves the dashboard.

import pg from "pg";
import { replay } from "./replay.js";
import { serve } from "./server.js";

const stop = new AbortController();
process.on("SIGINT", () => stop.abort());

function fail(error: Error): never {
  const hint = "code" in error && error.code === "EADDRINUSE" ? "; choose another with PORT=" : "";
  console.error(`dashboard: ${error.message}${hint}`);
  process.exit(1);
}

const pool = new pg.Pool().on("error", fail);
const { url } = await serve(pool, Number(process.env.PORT ?? 8080)).catch(fail);
console.log(`The dashboard is at ${url} until you press Ctrl-C.`);
await replay(pool, stop.signal).catch(fail);
process.exit();
