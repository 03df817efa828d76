// Serves the page and its data, to this machine only, and tells the page when a view has changed.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Pool } from "pg";
import { readSnapshot } from "./snapshot.js";

/** One with no body stays open, for events. */
type Reply = [status: number, type: string, body?: string];

const FILES = new Map<string, [type: string, path: string]>([
  ["/", ["text/html", "../index.html"]],
  ["/page.js", ["text/javascript", "page.js"]],
  ["/chart.js", ["text/javascript", "../node_modules/chart.js/dist/chart.umd.js"]],
]);

async function reply(pool: Pool, request: IncomingMessage): Promise<Reply> {
  // Another site could point a name of its own at the loopback address.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.host ?? "")) {
    return [403, "text/plain", "This server answers only as localhost."];
  }
  const path = request.url?.split("?")[0] ?? "";
  if (path === "/snapshot") {
    return [200, "application/json", JSON.stringify(await readSnapshot(pool))];
  }
  if (path === "/changes") {
    return [200, "text/event-stream"];
  }
  const file = FILES.get(path);
  if (file === undefined) {
    return [404, "text/plain", "There is no such page."];
  }
  return [200, file[0], await readFile(new URL(file[1], import.meta.url), "utf8")];
}

/** Port 0 takes any free port. */
export async function serve(pool: Pool, port: number): Promise<{ server: Server; url: string }> {
  const pages = new Set<ServerResponse>();
  const listener = await pool.connect();
  listener.on("notification", () => pages.forEach((page) => page.write("data:\n\n")));
  await listener.query("LISTEN flights");

  const server = createServer(async (request, response) => {
    const [status, type, body] = await reply(pool, request).catch(
      (error: Error): Reply => [500, "text/plain", error.message],
    );
    response.writeHead(status, {
      "Content-Type": `${type}; charset=utf-8`,
      "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'",
      "Cache-Control": "no-store",
    });
    if (body === undefined) {
      pages.add(response.on("close", () => pages.delete(response)));
      response.write("data:\n\n");
    } else {
      response.end(body);
    }
  });
  server.on("close", () => listener.release(true));
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` };
}
