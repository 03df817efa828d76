"""Runs benchmarks on throw-away servers, and prints their tables."""

import argparse
import signal
import sys
import time
import traceback
from pathlib import Path

from harness.publish import publish
from harness.runner import Bench, all_benchmarks
from harness.server import ROOT


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a file of bench/, FILE.FUNCTION or all; by default the timed ones")
    parser.add_argument("--list", action="store_true", help="name the benchmarks and stop")
    parser.add_argument("--scale", type=float, default=1, help="multiplies sizes and durations")
    parser.add_argument("--patience", type=float, default=1,
                        help="multiplies the time that a comparison may take")
    parser.add_argument("--repeats", type=int, default=3, help="rounds where there is no control")
    parser.add_argument("--quick", action="store_true",
                        help="--scale 0.02 --patience 0 --repeats 1")
    parser.add_argument("--peers", type=Path, default=ROOT / "build",
                        help="where other extensions were installed with DESTDIR, and chdb by npm")
    parser.add_argument("--data", type=Path, default=ROOT / "examples/flights/flights.csv.xz",
                        help="the file of flights")
    parser.add_argument("--publish", action="store_true", help="update docs/performance.md")
    options = parser.parse_args()
    if options.quick:
        options.scale, options.patience, options.repeats = 0.02, 0, 1
    if not options.scale > 0 or options.repeats < 1:
        parser.error("--scale and --repeats must be above zero")
    if options.publish and options.scale != 1:
        parser.error("the page describes the full sizes, so --publish takes no other")

    chosen = [b for b in all_benchmarks() if not options.names and (b.is_timed or options.list)]
    for name in options.names:
        matches = [b for b in all_benchmarks() if name in ("all", b.name, b.name.partition(".")[0])]
        if not matches:
            parser.error(f"there is no benchmark named {name}; --list names them")
        chosen += matches
    if options.list:
        print("\n".join(f"{b.name:32} {b.title}" for b in chosen))
        return 0

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    failed = []
    for benchmark in chosen:
        print(f"\n{benchmark.name}: {benchmark.title}", flush=True)
        start = time.monotonic()
        bench = Bench(options.scale, options.repeats, options.data, options.peers.resolve(),
                      options.patience)
        with bench.cleanup:
            try:
                tables = benchmark.run(bench)
                print("\n\n".join(table.markdown() for table in tables))
                print(f"({time.monotonic() - start:.0f} s)", flush=True)
                if options.publish and all(table.is_sound for table in tables):
                    publish(benchmark, bench, tables)
                elif options.publish:
                    print("not published, since a control is too far from 1", flush=True)
                    failed.append(benchmark.name)
            except Exception:
                # A long run should not be lost to one workload.
                traceback.print_exc()
                failed.append(benchmark.name)
    if failed:
        print(f"failed: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


sys.exit(main())
