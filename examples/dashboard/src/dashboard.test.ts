// Drives the page in headless Chromium, against the demo's database.
// CHROMIUM names the browser if it is not on the PATH; PICTURE names a file for a screenshot.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { after, test } from "node:test";
import pg from "pg";
import { chromium } from "playwright-core";
import { replay } from "./replay.js";
import { serve } from "./server.js";

declare const Chart: typeof import("chart.js").Chart;

const pool = new pg.Pool();
const { server, url } = await serve(pool, 0);
const browser = await chromium.launch({
  executablePath:
    process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
});
const page = await browser.newPage({ viewport: { width: 1100, height: 780 }, locale: "en-US" });
await page.goto(url);

after(async () => {
  await browser.close();
  server.close();
  await pool.end();
});

/** Waits until the chart's last bar is for `day` or later, and has `flights` if that is given. */
async function lastBarReaches(day: string, flights?: number): Promise<void> {
  await page.waitForFunction(
    (wanted) => {
      const data = Chart.getChart("days")?.data;
      return String(data?.labels?.at(-1) ?? "") >= wanted.day &&
        (wanted.flights === undefined || data?.datasets[1]?.data.at(-1) === wanted.flights);
    },
    { day, flights },
  );
}

test("the chart moves while flights stream in, and ends equal to the table", async () => {
  const start = await pool.query("SELECT (max(departed_at)::date + 2)::text AS day FROM flights");
  const stop = new AbortController();
  const writer = replay(pool, stop.signal);
  try {
    await lastBarReaches(start.rows[0].day);
    if (process.env.PICTURE) {
      await page.waitForTimeout(1500);
      await page.screenshot({ path: process.env.PICTURE, fullPage: true });
    }
  } finally {
    stop.abort();
    await writer;
  }
  const end = await pool.query(`
    SELECT departed_at::date::text AS day, count(*)::int AS flights
    FROM flights GROUP BY 1 ORDER BY 1 DESC LIMIT 1`);
  await lastBarReaches(end.rows[0].day, end.rows[0].flights);
});

test("the health panel lists every view", async () => {
  assert.deepEqual(await page.locator("#health td:first-child").allTextContents(), [
    "airport_months", "days", "longest_delays", "mileage_mv",
  ]);
});

test("markup in the data stays text", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  await pool.query("INSERT INTO flights VALUES ('2100-01-01', 1, 1, $1, 'SFO')", [markup]);
  await page.locator("#airports").getByText(markup).waitFor();
  assert.equal(await page.locator("img").count(), 0);
});

test("a failed read is shown, and the page recovers", async () => {
  await pool.query("ALTER VIEW days RENAME TO away; NOTIFY flights");
  await page.getByText('Not updating: relation "days" does not exist').waitFor();
  await pool.query("ALTER VIEW away RENAME TO days; NOTIFY flights");
  await page.getByText("Updated at").waitFor();
});

test("only requests for localhost are answered", async () => {
  const [response] = await once(get(`${url}snapshot`, { headers: { host: "example.com" } }), "response");
  response.resume();
  assert.equal(response.statusCode, 403);
});
