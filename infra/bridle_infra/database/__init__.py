"""The two databases behind one small interface, and their schema.

A start loads only what it uses: Alembic if the schema is behind, and PostgreSQL's driver if it is asked for.
"""

import sqlite3
from collections.abc import Callable, Mapping
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from bridle_infra.database.engine import Conflict, Database, DatabaseUnavailable
from bridle_infra.database.revisions import REVISION, VERSIONS, DatabaseTooNew, is_current
from bridle_infra.database.sqlite import Sqlite
from bridle_infra.database.tables import installation

__all__ = [
    "Conflict",
    "Database",
    "DatabaseTooNew",
    "DatabaseUnavailable",
    "connect_database",
    "is_up_to_date",
    "open_database",
]


async def connect_database(location: str | Path, connections: int) -> Database:
    if isinstance(location, Path):
        return Sqlite(location)
    from bridle_infra.database.postgres import Postgres

    return await Postgres.open(location, connections)


async def open_database(
    location: str | Path, connections: int = 10, check: Callable[[Mapping[str, str]], None] = lambda _: None
) -> Database:
    """Open a PostgreSQL URL or a SQLite file, and bring its schema up to date.

    `check` sees the installation's facts before any migration, and may refuse.
    """
    database = await connect_database(location, connections)
    try:
        if not await is_up_to_date(database):
            from bridle_infra.database.upgrading import upgrade

            if await database.has_table(installation.name):
                check({row["name"]: row["value"] for row in await database.read(select(installation), {})})
            try:
                await database.migrate(upgrade)
            except DBAPIError as error:
                cause = str(error.orig).partition("\n")[0]
                raise DatabaseUnavailable(f"its tables could not be set up ({cause})") from error
    except BaseException:
        await database.close()
        raise
    return database


async def is_up_to_date(database: Database) -> bool:
    try:
        rows = await database.read(REVISION, {}) if await database.has_table(VERSIONS.name) else []
    except sqlite3.DatabaseError as error:
        raise DatabaseUnavailable(str(error)) from error
    return is_current(rows[0]["version_num"] if rows else None)
