"""What a view over shards costs to read and to write, on postgres_fdw and on Citus."""

from collections.abc import Callable
from functools import partial

from harness import Bench, Server, Table, benchmark

COLUMNS = "(tenant int, kind int, page int, ms int)"
VIEWS = {
    "kinds": "SELECT kind, count(*), sum(ms), max(ms) FROM hits GROUP BY 1",
    "pages": "SELECT page, count(*), sum(ms), max(ms) FROM hits GROUP BY 1",
    "tenants": "SELECT tenant, count(*), sum(ms), max(ms) FROM hits GROUP BY 1",
}
SETTINGS = {"shared_buffers": "256MB", "fsync": "off", "max_connections": "200",
            "max_prepared_transactions": "200", "max_locks_per_transaction": "1024"}
CITUS = {"shared_preload_libraries": "citus, matview_ch", "citus.node_conninfo": "sslmode=disable",
         "citus.enable_statistics_collection": "off"}

# Makes a table with that name and number of shards.
Sharder = Callable[[str, int], None]


def rows(count: int) -> str:
    return f"""SELECT i % 10000, i / 7 % 100, i / 13 % 10000, i % 997
               FROM generate_series(1, {count}) i"""


def on_postgres_fdw(bench: Bench) -> tuple[Server, Sharder]:
    hub, *nodes = (bench.server(SETTINGS) for _ in range(3))
    hub.sql("CREATE EXTENSION postgres_fdw")
    for shard in range(32):
        hub.sql(f"""CREATE SERVER s{shard} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                        host '{nodes[shard % 2].directory}', port '5432', dbname 'postgres',
                        async_capable 'true', parallel_commit 'true', fetch_size '10000',
                        batch_size '1000');
                    CREATE USER MAPPING FOR CURRENT_USER SERVER s{shard}""")

    def create(table: str, shards: int) -> None:
        hub.sql(f"CREATE TABLE {table} {COLUMNS} PARTITION BY HASH (tenant)")
        for shard in range(shards):
            name = f"{table}_{shards}_{shard}"
            nodes[shard % 2].sql(f"CREATE TABLE {name} {COLUMNS}")
            hub.sql(f"""CREATE FOREIGN TABLE {name} PARTITION OF {table}
                        FOR VALUES WITH (MODULUS {shards}, REMAINDER {shard}) SERVER s{shard}""")

    hub.sql("SET enable_partitionwise_aggregate = on")
    return hub, create


def on_citus(bench: Bench) -> tuple[Server, Sharder]:
    hub, *nodes = (bench.server(SETTINGS | CITUS) for _ in range(3))
    for server in (hub, *nodes):
        server.sql(f"ALTER SYSTEM SET citus.local_hostname = '{server.directory}'")
        server.sql("SELECT pg_reload_conf()")
        server.sql("CREATE EXTENSION citus")
    hub.sql("SELECT citus_set_coordinator_host(%s, 5432)", str(hub.directory))
    for node in nodes:
        hub.sql("SELECT citus_add_node(%s, 5432)", str(node.directory))

    def create(table: str, shards: int) -> None:
        hub.sql(f"""CREATE TABLE {table} {COLUMNS};
                    SELECT create_distributed_table('{table}', 'tenant',
                                                    shard_count => {shards})""")

    return hub, create


def time_reads(bench: Bench, hub: Server, table: Table, label: str) -> None:
    hub.sql(f"INSERT INTO hits {rows(max(130_000, bench.size(2_000_000)))}")
    for name, query in VIEWS.items():
        hub.sql("SELECT create_view(%s, %s, wait => true)", name, query)
    hub.check_same("TABLE kinds", VIEWS["kinds"])

    queries = ["TABLE kinds", "TABLE tenants", "SELECT * FROM tenants WHERE tenant = 7",
               "TABLE pages", "SELECT * FROM pages WHERE page = 7"]
    times = bench.interleave({"raw": lambda: 1000 * hub.seconds(VIEWS["kinds"]),
                              **{q: partial(hub.milliseconds, q, 0.1) for q in queries}}, "ms")
    raw, kinds, tenants, tenant, pages, page = times.values()
    table.add(label, kinds, raw / kinds, tenants, tenant / tenants, pages, page / pages)


def time_writes(bench: Bench, hub: Server, table: Table, label: str) -> None:
    hub.sql("SELECT create_view('kinds', %s)", VIEWS["kinds"])

    def one_by_one(name: str) -> float:
        return sum(hub.seconds(f"INSERT INTO {name} VALUES ({i}, {i % 100}, 1, 1)")
                   for i in range(bench.size(1000)))

    def in_bulk(name: str) -> float:
        return hub.seconds(f"INSERT INTO {name} {rows(bench.size(100_000))}")

    ratios = []
    for write in (one_by_one, in_bulk):
        times = bench.interleave({n: partial(write, n) for n in ("hits", "bare")})
        ratios.append(times["hits"] / times["bare"])
    table.add(label, *ratios)


@benchmark
def views(bench: Bench) -> list[Table]:
    """Views over shards.

    A coordinator and two nodes share one machine, so more shards bring no more processors. The
    table has 2M rows and no index, and each view has a count, a sum and a maximum. Each of 10,000
    tenants is on one shard, while every shard has all 100 kinds and most of 10,000 pages. A key's
    time is a fraction of the whole view's. Writes go through the coordinator to 8 shards, and
    their time is a multiple of that without the view of kinds.
    """
    reads = Table(["Kinds", "Raw query ÷ that", "Tenants", "One tenant", "Pages", "One page"])
    writes = Table(["One row a statement", "100,000 rows a statement"])
    for engine, start in (("postgres_fdw", on_postgres_fdw), ("citus", on_citus)):
        if bench.servers and not bench.servers[0].has_extension(engine):
            print(f"{engine} is not installed, so it is left out", flush=True)
            continue
        hub, create = start(bench)
        for shards in (2, 8, 32):
            create("hits", shards)
            time_reads(bench, hub, reads, f"`{engine}`, {shards} shards")
            hub.sql("DROP TABLE hits CASCADE")
        create("written", 8)
        create("bare", 8)
        hub.sql("ALTER TABLE written RENAME TO hits")
        time_writes(bench, hub, writes, f"`{engine}`")
    return [reads, writes]
