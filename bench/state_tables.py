"""What merging a state table costs, beside a live view."""

from functools import partial

from harness import BASELINE, CONTROL, Bench, Server, Table, WrongAnswer, by_column, timed

ROWS = """SELECT timestamptz '2025-01-01' + i / 100 * interval '1 minute' AS minute,
                 i % 100 AS metric, {} AS n FROM generate_series(0, {}, {}) i"""
ENGINES = {"`summing`": ("1::bigint", "'summing'"),
           "`aggregating`, of `uniq`": ("(SELECT uniqState(1))", "'aggregating'"),
           "`replacing`": ("1::bigint", "'replacing'")}


def merge(server: Server, table: str, merged: str, value: str, groups: int) -> float:
    server.sql(f"INSERT INTO {table} (minute, metric, n) {ROWS.format(value, groups - 1, 10)}")
    seconds = server.seconds(f"SELECT optimize('{merged}')")
    if server.value("SELECT sum(unmerged_rows) FROM merges") != 0:
        raise WrongAnswer(f"{merged} is not merged")
    server.sql("VACUUM (SKIP_LOCKED) " + server.value(
        "SELECT string_agg(relname, ', ') FROM pg_class WHERE relkind = 'r' AND relname ~ %s",
        f"^(_mv_)?{merged}(_rows|_inbox)?$"))
    return seconds


@timed
def merging(bench: Bench) -> Table:
    """Merging.

    `optimize` after 10,000 new rows, one for each tenth of 100,000 groups. The figures are a live
    view's time, and the state tables' over that.
    """
    server = bench.server({"matview_ch.background": "off", "autovacuum": "off"})
    groups, trials = bench.size(100_000), {}
    for number, name in enumerate((BASELINE, CONTROL)):
        server.sql(f"""CREATE TABLE source_{number} AS {ROWS.format("1::int", groups - 1, 1)};
                       SELECT create_view('live_{number}',
                           'SELECT minute, metric, sum(n) FROM source_{number} GROUP BY 1, 2',
                           wait => true)""")
        trials[name] = partial(merge, server, f"source_{number}", f"live_{number}", "1", groups)
    for number, (name, (value, engine)) in enumerate(ENGINES.items()):
        server.sql(f"""CREATE TABLE state_{number} AS {ROWS.format(value, groups - 1, 1)};
                       SELECT set_engine('state_{number}', {engine},
                                         order_by => 'minute, metric')""")
        trials[name] = partial(merge, server, f"state_{number}", f"state_{number}", value, groups)
    server.settle()

    comparison = bench.compare(trials, 10)
    for number in range(len(ENGINES)):
        server.check_same(f"SELECT count(*) FROM state_{number}", f"SELECT {groups}")
    return by_column({"10,000 rows": comparison}, "Live view")
