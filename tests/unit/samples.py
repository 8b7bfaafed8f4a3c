"""Tables, jobs and text that several subjects share."""

from seaway.model.tables import Column, TableSchema

# Separators, quotes, escapes, the spellings of NULL, and bytes that pgoutput uses as markers.
_AWKWARD = [
    *"\\\t\n\r\b\f\v\"',{} ntuNKOé漢🙂\u2028\x01",
    *["\\N", "\\n", "\\\\", "\\.", "NULL", "\r\n", "''", "plain"],
]


def awkward_text(rng):
    return "".join(rng.choices(_AWKWARD, k=rng.choice([0, 1, 1, 2, 3, 8])))


def awkward_value(rng):
    return None if rng.random() < 0.2 else awkward_text(rng)


def table(name, columns=("id",), key=(), oid=None, namespace="public", **more):
    return TableSchema(
        id=str(oid or f"{namespace}.{name}"),
        database="shop",
        namespace=namespace,
        name=name,
        columns=tuple(Column(id=i, name=c, native_type="text", log_type="25:-1") for i, c in enumerate(columns, 1)),
        key=tuple(key),
        **more,
    )


def job(streaming=False, sinks=1, password="", **source_options):
    source = {"plugin_name": "Postgres-CDC" if streaming else "Jdbc", "url": "postgresql://app@source.invalid/shop"}
    return {
        "env": {"job.mode": "STREAMING" if streaming else "BATCH"},
        "source": [source | ({"password": password} if password else {}) | source_options],
        "sink": [{"plugin_name": "Jdbc", "url": f"postgresql://app@target.invalid/copy{n}"} for n in range(sinks)],
    }
