// Runs in the browser.  Values reach the page only as textContent, never as markup.

import type { Row, Snapshot } from "./snapshot.js";

declare const Chart: typeof import("chart.js").Chart;

function element<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

const chart = new Chart<"bar" | "line", (number | null)[], string>(element<HTMLCanvasElement>("days"), {
  type: "bar",
  data: {
    datasets: [
      { type: "line", label: "Mean delay (min)", data: [], yAxisID: "delay", borderColor: "#d1495b",
        backgroundColor: "#d1495b", borderWidth: 2, pointRadius: 0 },
      { label: "Flights", data: [], yAxisID: "flights", backgroundColor: "#8fb0cc" },
    ],
  },
  options: {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    scales: {
      x: { grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 9 } },
      flights: { title: { display: true, text: "Flights" } },
      delay: { position: "right", grid: { display: false }, title: { display: true, text: "Minutes" } },
    },
  },
});

function drawDays(days: Snapshot["days"]): void {
  chart.data.labels = days.map(({ day }) => day);
  chart.data.datasets[0]!.data = days.map(({ delay }) => delay);
  chart.data.datasets[1]!.data = days.map(({ flights }) => flights);
  chart.update();
}

function fillTable(table: HTMLTableElement, rows: Row[]): void {
  table.replaceChildren();
  const heading = table.insertRow();
  const lines = rows.map(() => table.insertRow());
  for (const column of Object.keys(rows[0] ?? {})) {
    const className = rows.some((row) => typeof row[column] === "number") ? "number" : "";
    heading.append(Object.assign(document.createElement("th"), { className, textContent: column }));
    rows.forEach((row, place) => {
      const textContent = row[column]?.toLocaleString() ?? "–";
      Object.assign(lines[place]!.insertCell(), { className, textContent });
    });
  }
}

function showFailure(message: string): void {
  Object.assign(element("state"), { textContent: `Not updating: ${message}`, className: "failed" });
}

async function update(): Promise<void> {
  const state = element("state");
  try {
    const response = await fetch("snapshot");
    if (!response.ok) {
      throw new Error(await response.text());
    }
    const snapshot = (await response.json()) as Snapshot;
    state.textContent = `Updated at ${new Date().toLocaleTimeString()}`;
    state.className = "";
    drawDays(snapshot.days);
    for (const id of ["airports", "delays", "health"] as const) {
      fillTable(element(id), snapshot[id]);
    }
  } catch (error) {
    showFailure((error as Error).message);
  }
}

// One read at a time, and one more for all the changes that come meanwhile.
let reads = Promise.resolve();
let isQueued = false;

const changes = new EventSource("changes");
changes.onerror = () => showFailure("the server is gone");
changes.onmessage = () => {
  if (!isQueued) {
    isQueued = true;
    reads = reads.then(() => {
      isQueued = false;
      return update();
    });
  }
};
