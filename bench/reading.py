"""What a dashboard pays to read a roll-up that is not fully merged."""

from harness import BASELINE, CONTROL, Bench, Comparison, Server, Table, by_column, events, timed

QUIET = {"matview_ch.background": "off", "max_parallel_workers_per_gather": "0",
         "autovacuum": "off"}

LATEST = "(timestamptz '{latest}')"
QUERIES = {
    "One metric, one hour": f"""
        SELECT minute, n, total FROM {{rollup}}
        WHERE metric = 3 AND minute > {LATEST} - interval '1 hour' AND minute <= {LATEST}""",
    "One day, by metric": f"""
        SELECT metric, sum(n), sum(total) FROM {{rollup}}
        WHERE minute > {LATEST} - interval '1 day' AND minute <= {LATEST} GROUP BY 1""",
    "Top 10 by a total": """
        SELECT minute, metric, total FROM {rollup} ORDER BY total DESC, minute, metric LIMIT 10""",
    "Latest 20 by key": """
        SELECT minute, metric, n, total FROM {rollup} ORDER BY minute DESC, metric DESC LIMIT 20""",
    "20 rows joined by key": "SELECT n, total FROM wanted JOIN {rollup} USING (minute, metric)",
}


def make_finished(server: Server, query: str, keys: str) -> None:
    """The tables `finished` and `twin`, with the query's rows and a unique index."""
    for table, rows in {"finished": f"{query} ORDER BY {keys}", "twin": "TABLE finished"}.items():
        server.sql(f"""DROP TABLE IF EXISTS {table}; CREATE TABLE {table} AS {rows};
                       CREATE UNIQUE INDEX ON {table} ({keys})""")
        server.sql(f"VACUUM ANALYZE {table}")


def against_finished(bench: Bench, server: Server, query: str, sources: dict[str, str],
                     patience: float) -> Comparison:
    """`query` has {rollup} for what it reads."""
    texts = {name: query.replace("{rollup}", source)
             for name, source in {BASELINE: "finished", CONTROL: "twin", **sources}.items()}
    for name in sources:
        server.check_same(texts[name], texts[BASELINE])
    return bench.compare({name: server.reading(text) for name, text in texts.items()}, patience)


def load_rollup(server: Server, groups: int, views: str) -> str:
    """Leaves 1,000 rows unmerged, makes the finished table, and returns its latest minute."""
    server.sql(f"{events.TABLE} INSERT INTO events {events.generate(groups)}; {views}")
    server.settle()
    server.sql(f"INSERT INTO events {events.generate(1000, first=groups - 500)}")
    make_finished(server, events.rollup(), "minute, metric")
    server.sql("""CREATE TABLE wanted AS SELECT minute, metric FROM finished
                   WHERE metric = 3 ORDER BY md5(minute::text) LIMIT 20; ANALYZE wanted""")
    return str(server.value("SELECT max(minute)::text FROM finished"))


# Rows that come in the order of their keys are stored in it, as the finished table's are.
SUMMING_TABLE = f"""
    CREATE TABLE totals AS {events.rollup()} ORDER BY 1, 2;
    SELECT set_engine('totals', 'summing', order_by => 'minute, metric');
    SELECT create_view('summed', $${events.rollup()}$$, target => 'totals', populate => false);"""


@timed
def dashboard(bench: Bench) -> Table:
    """Reading a roll-up.

    The roll-up has 1M groups by minute and metric. Its latest 1,000 rows are unmerged, and half of
    them add to groups that exist. The finished table holds the same rows, with the same index. The
    figures are its times, and the others' over those, in a warm session with no parallelism.
    Planning and the round trip are included.
    """
    server = bench.server(QUIET)
    latest = load_rollup(server, max(2000, bench.size(1_000_000)), events.LIVE_VIEW + SUMMING_TABLE)
    sources = {"Live view": "rollup", "Summing table, through `final`": "final(NULL::totals)"}
    return by_column({label: against_finished(bench, server, query.replace("{latest}", latest),
                                              sources, 10 if "Top" in label else 3)
                      for label, query in QUERIES.items()}, "Finished table")
