"""A view that joins four tables, all of which change."""

from functools import partial

from harness import BASELINE, CONTROL, Bench, Server, Table, Trial, by_column, paced, timed

QUERY = """
    SELECT p.category, c.region, count(*) AS lines, sum(i.quantity * i.price) AS revenue
    FROM items i JOIN orders o ON o.id = i.order_id JOIN customers c ON c.id = o.customer_id
                 JOIN products p ON p.id = i.product_id
    WHERE o.status <> 'cancelled' GROUP BY p.category, c.region"""
LIVE_VIEW = f"SELECT create_view('revenue', $${QUERY}$$, wait => true)"
READ = "SELECT category, region, lines, revenue FROM revenue"


def create_shop(server: Server, orders: int) -> None:
    server.sql(f"""
        CREATE TABLE customers (id serial PRIMARY KEY, region int, name text);
        CREATE TABLE products (id serial PRIMARY KEY, category int, name text);
        CREATE TABLE orders (id serial PRIMARY KEY, customer_id int, status text);
        CREATE TABLE items (id serial PRIMARY KEY, order_id int, product_id int, quantity int,
                            price int);
        INSERT INTO customers (region, name)
            SELECT i % 10, md5(i::text) FROM generate_series(1, {orders // 10}) i;
        INSERT INTO products (category, name)
            SELECT i % 20, md5(i::text) FROM generate_series(1, {orders // 10}) i;
        INSERT INTO orders (customer_id, status)
            SELECT 1 + abs(hashint4(i)) % {orders // 10}, 'paid'
            FROM generate_series(1, {orders}) i;
        INSERT INTO items (order_id, product_id, quantity, price)
            SELECT 1 + i / 3, 1 + abs(hashint4(-i)) % {orders // 10}, 1 + i % 4, 100 + i % 900
            FROM generate_series(0, {3 * orders - 1}) i;
        CREATE INDEX ON orders (customer_id);
        CREATE INDEX ON items (order_id); CREATE INDEX ON items (product_id); ANALYZE""")


def changes(orders: int) -> dict[str, str]:
    """pgbench scripts, each of which writes one row."""
    pick = f"""
        \\set order random(1, {orders})
        \\set other random(1, {orders // 10})
        """
    return {label: f"{pick}{statement};\n" for label, statement in {
        "New item": """INSERT INTO items (order_id, product_id, quantity, price)
                       VALUES (:order, :other, 1, 500)""",
        "Order cancelled or paid": """
            UPDATE orders SET status = CASE status WHEN 'paid' THEN 'cancelled' ELSE 'paid' END
            WHERE id = :order""",
        "Customer moves": "UPDATE customers SET region = (region + 1) % 10 WHERE id = :other",
        "Product refiled": "UPDATE products SET category = (category + 1) % 20 WHERE id = :other",
    }.items()}


@timed
def revenue(bench: Bench) -> list[Table]:
    """A shop.

    The view has the revenue of 20 categories in 10 regions, from 150,000 items of 50,000 orders,
    with 5,000 customers and as many products. The first table has one-row transactions a second
    with no view, and the share that is kept; nothing is merged while they are timed. The second has
    the time of the query, and the others' over it, for a current answer after 20 changes, five to
    each table; PostgreSQL's own materialized view must first be refreshed. The third has the time
    to merge such changes in a shop of a tenth of the size, and in this one over that.
    """
    server = bench.server({"matview_ch.background": "off"}, with_peers=True)
    orders = max(500, bench.size(50_000))
    plain = f"CREATE VIEW revenue AS {QUERY}"
    views = {BASELINE: plain, CONTROL: plain, "Live view": LIVE_VIEW}
    if ivm := server.peer_name("pg_ivm"):
        views[ivm] = f"SELECT pgivm.create_immv('revenue', $${QUERY}$$)"
    shops = {name: server.database("pg_ivm" if name == ivm else "matview_ch") for name in views}
    for name, shop in shops.items():
        create_shop(shop, orders)
        shop.sql(views[name])
    live = shops["Live view"]

    # All but pg_ivm, which is far slower, write the same number of rows.
    def write(name: str, script: str) -> Trial:
        work = partial(shops[name].transaction_seconds, script)
        if name == ivm:
            return paced(work, 0.05, 5)
        return partial(work, bench.size(500))

    writes = {}
    for label, script in changes(orders).items():
        writes[label] = bench.compare({name: write(name, script) for name in shops}, 4)
        live.settle()

    core = shops[CONTROL]
    core.sql(f"""CREATE MATERIALIZED VIEW stored AS {QUERY};
                 CREATE UNIQUE INDEX ON stored (category, region)""")
    four_changes = "".join(changes(orders).values())

    def answer(shop: Server, statements: str = READ, merges: bool = False) -> float:
        shop.pgbench(four_changes, "-t", "5")
        if merges:
            shop.sql("SELECT optimize('revenue')")
        return shop.seconds(statements)

    def unmerged() -> float:
        live.sql("SELECT optimize('revenue')")
        return answer(live)

    for shop in shops.values():
        shop.sql("VACUUM ANALYZE")
    reads = bench.compare({
        **{name: partial(answer, shop) for name, shop in shops.items()}, "Live view": unmerged,
        "Live view, once merged": partial(answer, live, merges=True),
        "`REFRESH … CONCURRENTLY`": partial(
            answer, core, "REFRESH MATERIALIZED VIEW CONCURRENTLY stored; TABLE stored")}, 10)

    def merge(shop: Server, size: int) -> float:
        shop.pgbench("".join(changes(size).values()), "-t", "5")
        return shop.seconds("SELECT optimize('revenue')")

    small = {name: server.database() for name in (BASELINE, CONTROL)}
    for shop in small.values():
        create_shop(shop, orders // 10)
        shop.sql(LIVE_VIEW)
        shop.settle()
    merges = bench.compare({
        **{name: partial(merge, shop, orders // 10) for name, shop in small.items()},
        "Ten times the size": partial(merge, live, orders)}, 4)
    for shop in (*shops.values(), *small.values()):
        shop.check_same(READ, QUERY)
    return [by_column(writes, "No view", rates=True),
            by_column({"A current answer": reads}, "The query"),
            by_column({"Merging 20 changes": merges}, "The small shop")]
