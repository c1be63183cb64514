"""Copying all of one tenant's rows from one database to another, of either kind and under another key."""

from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import JSON, Column, Connection, LargeBinary, Table, Text, cast, func, literal, select, tuple_

from bridle_infra.database.engine import Row
from bridle_infra.database.every_table import TENANT_TABLES, tenant_column
from bridle_infra.database.knowledge_tables import vectors
from bridle_infra.database.mailing_tables import suppressions
from bridle_infra.database.schema import owner_of, sealed_columns
from bridle_infra.secrets import Vault
from bridle_infra.store.knowledge import postgres, sqlite
from bridle_infra.store.operations.late_opt_outs import keeping_late_opt_outs
from bridle_infra.store.operations.resealing import resealed

_MOST_ROWS = 1000
_MOST_BYTES = 4 << 20
_VECTOR_BYTES = 1 << 15  # About what one takes as a list of floats.


class Side(NamedTuple):
    connection: Connection
    vault: Vault


def copy_tenant(tenant_id: str, source: Side, target: Side, left_at: datetime | None = None) -> int:
    """How many rows there were. It holds a few megabytes at a time, or one row if that is larger.

    `left_at` is when the tenant moved away from the target, if it did.
    """
    copied = 0
    for table in TENANT_TABLES:
        sealed, insert = sealed_columns(table), table.insert()
        if table is suppressions and left_at:
            insert = keeping_late_opt_outs(target.connection, left_at)
        for rows in _batches(source.connection, table, tenant_id):
            for row in rows:
                for column in sealed:
                    if value := row[column.name]:
                        row[column.name] = resealed(value, owner_of(column, row), source.vault, target.vault)
                if table is vectors and source.connection.dialect.name != target.connection.dialect.name:
                    row |= _converted(row["vector"])
            target.connection.execute(insert, rows)
            copied += len(rows)
    return copied


def make_room(connection: Connection, tenant_id: str, left_at: datetime | None) -> None:
    """Delete what a copy replaces. A tenant that moved away still gets opt-outs here, so those stay."""
    for table in reversed(TENANT_TABLES):
        # The copy brings its own numbers for the lifts.
        change = table.update().values(lift=None) if table is suppressions and left_at else table.delete()
        connection.execute(change.where(tenant_column(table) == tenant_id))


def _batches(connection: Connection, table: Table, tenant_id: str) -> Iterator[list[Row]]:
    owner = tenant_column(table)
    order = [part for part in table.primary_key if part is not owner] or [owner]
    size = literal(_VECTOR_BYTES) if table is vectors else sum(map(_size, table.c), literal(0))
    remaining = first = select(table).where(owner == tenant_id).order_by(*order)
    most = _MOST_ROWS
    while sizes := connection.scalars(remaining.with_only_columns(size).limit(most)).all():
        fitting = max(sum(total <= _MOST_BYTES for total in accumulate(sizes)), 1)
        rows = [row._asdict() for row in connection.execute(remaining.limit(fitting))]
        remaining = first.where(tuple_(*order) > tuple(rows[-1][part.name] for part in order))
        most = min(2 * fitting, _MOST_ROWS)  # Measuring large rows is itself work.
        yield rows


def _size(column: Column[Any]) -> Any:
    if not isinstance(column.type, JSON | Text | LargeBinary):
        return literal(8)
    return func.coalesce(func.length(cast(column, Text) if isinstance(column.type, JSON) else column), 0)


def _converted(vector: bytes | list[float]) -> Row:
    """The one kind of value that the two databases hold in different forms."""
    if isinstance(vector, list):
        return sqlite.columns_of(vector)
    floats = sqlite.floats_in(vector)
    return {"sketch": postgres.sketch_of(floats), "vector": floats}
