"""The Sql transform, in batch jobs between databases."""

from decimal import Decimal

from seaway.model.public import JobState

ORDERS = """
    CREATE TABLE orders (id int PRIMARY KEY, buyer text, price numeric, quantity int, placed date,
        tags text, token uuid);
    INSERT INTO orders VALUES
        (1, 'Weiß', 10.5, 3, '2024-01-31', 'new,gift', '00000000-0000-0000-0000-0000000000ff'),
        (2, NULL, 7, 0, NULL, NULL, NULL),
        (3, 'test', 1, 1, '2024-02-01', 'x', NULL),
        (4, 'Bo', 1, -1, '2024-02-01', 'x', NULL);"""
QUERY = """
    select id, token, upper(buyer) || '!' as buyer, tag,
           case when quantity = 0 then 0 else price / quantity end as each,
           formatdatetime(dateadd(placed, 1, 'MONTH'), 'dd.MM.yyyy') as due
    from orders lateral view outer explode(split(tags, ',')) as tag
    where buyer != 'test' and quantity between 0 and 9"""


def submit(lab, query):
    job = lab.job(follow=False)
    job["transform"] = [{"plugin_name": "Sql", "query": query}]
    lab.client.submit(job, lab.name)
    return lab.client.wait(lab.name, 120)


def test_a_query_filters_explodes_and_computes(lab):
    lab.source.run(ORDERS)
    assert submit(lab, QUERY).state is JobState.FINISHED
    token = "00000000-0000-0000-0000-0000000000ff"
    assert lab.target.rows(
        "SELECT id, pg_typeof(token) || ' ' || token, buyer, tag, each, due FROM orders ORDER BY id, tag"
    ) == [
        (1, f"uuid {token}", "WEISS!", "gift", Decimal("3.5"), "29.02.2024"),
        (1, f"uuid {token}", "WEISS!", "new", Decimal("3.5"), "29.02.2024"),
        (2, None, "!", None, Decimal(0), None),
    ]


def test_a_row_that_fails_stops_the_job_and_is_named(lab):
    lab.source.run(ORDERS)
    status = submit(lab, "select id, price / quantity as each from orders")
    assert status.state is JobState.FAILED
    assert "price / quantity fails where price = 7.000000000000000000, quantity = 0: it divides by zero" in str(status)
