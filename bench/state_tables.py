"""What merging and expiring a state table cost."""

from functools import partial

from harness import Bench, Server, Table, WrongAnswer, benchmark

METRICS = 100
ENGINES = {
    "`summing`": ("n bigint", "1", "'summing'"),
    "`aggregating`": ("n int8_state", "(SELECT uniqState(1))", "'aggregating'"),
    "`replacing`": ("n bigint", "1", "'replacing'"),
}


def load(server: Server, table: str, column: str, value: str, options: str, groups: int) -> None:
    server.sql(f"""
        CREATE TABLE {table} (minute timestamptz, metric int, {column});
        INSERT INTO {table} SELECT date_trunc('day', now()) + i / {METRICS} * interval '1 minute',
                                   i % {METRICS}, {value}
                            FROM generate_series(0, {groups - 1}) i;
        SELECT set_engine('{table}', {options}, order_by => 'minute, metric')""")
    server.sql(f"VACUUM ANALYZE {table}")


def optimize(server: Server, table: str, insert: str, groups: int) -> float:
    server.sql(insert)
    seconds = server.seconds(f"SELECT optimize('{table}')")
    if server.value(f"SELECT count(*) FROM {table}") != groups:
        raise WrongAnswer(f"{table} does not have one row for each group")
    server.sql("VACUUM")
    return 1000 * seconds


@benchmark
def merging(bench: Bench) -> Table:
    """Merging a state table.

    `optimize` after 10,000 new rows, one for each of 10,000 existing groups, in tables of 100,000
    and of 1M groups. The last row expires 10,000 rows instead.
    """
    server = bench.server({"matview_ch.background": "off"})
    new, small = bench.size(10_000), bench.size(100_000)
    cases = {**ENGINES, "`ttl`": ("n bigint", "1", "'plain', ttl => $$minute + '30 days'$$")}

    table = Table([f"{small:,} groups", f"{10 * small:,} groups", "Ratio"], chart=["Ratio"])
    for label, (column, value, options) in cases.items():
        age = "1 year" if label == "`ttl`" else "0"
        trials = {}
        for name, groups in {"small": small, "large": 10 * small}.items():
            load(server, name, column, value, options, groups)
            insert = f"""INSERT INTO {name} (minute, metric, n)
                         SELECT minute - interval '{age}', metric, {value} FROM {name}
                         ORDER BY minute DESC, metric LIMIT {new}"""
            trials[name] = partial(optimize, server, name, insert, groups)
        times = bench.interleave(trials, "ms")
        table.add(label, *times.values(), (times["large"] / times["small"]).at_most(1.5))
        server.sql("DROP TABLE small, large")
    return table
