"""Tells the query planners that any tenant may be a large one.

Left alone, SQLite takes a tenant to have ten rows, and PostgreSQL's generic plans the average over all
tenants. Either then finds one row by reading all of its tenant's, through whichever index comes first.
"""

from collections.abc import Iterator

from sqlalchemy import Connection, Table

from bridle_infra.database.every_table import TENANT_TABLES
from bridle_infra.database.tables import effects, inbox, journal, model_calls, runs, threads, waits

_GROWING = (threads, runs, journal, inbox, waits, effects, model_calls)
# Few enough that a tenant's rows are many, and enough that reading them beats reading the table.
_TENANTS = 20
_ROWS, _ROWS_A_VALUE = 1_000_000, 10
# A tenant can have very many paused runs, but what is under way is always little.
_ROWS_IN = {"one_run_per_slot": 1000, "effects_unknown": 1000}


def expect_large_tenants(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        for name in (table.name for table in TENANT_TABLES if "tenant_id" in table.c):
            connection.exec_driver_sql(f"ALTER TABLE {name} ALTER tenant_id SET (n_distinct = {_TENANTS})")
        return
    # Fixed statistics, so that a file has the same plans at any size, and never needs an ANALYZE.
    connection.exec_driver_sql("ANALYZE sqlite_master")  # Creates their table.
    for table in _GROWING:
        connection.exec_driver_sql("DELETE FROM sqlite_stat1 WHERE tbl = ?", (table.name,))
        connection.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", list(_statistics(table)))


def _statistics(table: Table) -> Iterator[tuple[str, str, str]]:
    yield (
        table.name,
        f"sqlite_autoindex_{table.name}_1",
        _matches(_ROWS, table.primary_key.columns.keys(), True),
    )
    for index in table.indexes:
        rows = _ROWS if index.dialect_options["sqlite"]["where"] is None else _ROWS // 10
        rows = _ROWS_IN.get(str(index.name), rows)
        yield table.name, str(index.name), _matches(rows, index.columns.keys(), index.unique)


def _matches(rows: int, columns: list[str], unique: bool) -> str:
    """The rows in an index, and how many of them share its first column, its first two, and so on."""
    counts = [rows, rows // _TENANTS if columns[0] == "tenant_id" else _ROWS_A_VALUE]
    counts += [_ROWS_A_VALUE] * (len(columns) - 1)
    return " ".join(map(str, [*counts[:-1], 1] if unique else counts))
