"""The table that every benchmark moves: ten mixed columns, about 170 bytes a row."""

COLUMNS = """id bigint NOT NULL, customer int, quantity smallint, price numeric(12,2), weight float8, paid boolean,
    placed timestamptz, due date, reference uuid, note text"""
CREATE = f"CREATE TABLE orders ({COLUMNS}, PRIMARY KEY (id))"


def insert(first: int | str, last: int | str) -> str:
    return f"""INSERT INTO orders SELECT n, n * 7 % 100003, n % 100, n % 1000003 / 100.0, n / 7.0, n % 2 = 0,
        timestamptz '2030-01-01' + n * interval '1.001 s', date '2030-01-01' + (n % 900)::int, md5(n::text)::uuid,
        md5((-n)::text) || ' ' || md5((n + 0.5)::text) || ' by sea'
        FROM generate_series(({first})::bigint, {last}) n"""


def update(first: int | str, last: int | str) -> str:
    return f"UPDATE orders SET quantity = quantity + 1, paid = NOT paid WHERE id BETWEEN {first} AND {last}"
