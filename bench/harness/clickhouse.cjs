// An embedded ClickHouse in the directory given.  Each line of input is a statement as a
// JSON string, and each line of output the JSON for [seconds, tab-separated result].
const { createInterface } = require("node:readline");
const { Session } = require("chdb");

const session = new Session(process.argv[2]);

/** @param {string} line */
function answer(line) {
  const start = performance.now();
  const result = session.query(JSON.parse(line), "TSV");
  console.log(JSON.stringify([(performance.now() - start) / 1000, result ?? ""]));
}

createInterface({ input: process.stdin }).on("line", answer).on("close", () => session.cleanup());
