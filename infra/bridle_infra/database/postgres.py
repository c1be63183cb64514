"""PostgreSQL through asyncpg. A guarded write is one statement, so it is one round trip."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Self, cast

import asyncpg
import msgspec
from sqlalchemy import (
    ClauseElement,
    Connection,
    NullPool,
    Table,
    bindparam,
    exists,
    func,
    literal_column,
    select,
    text,
    true,
)
from sqlalchemy.dialects.postgresql.asyncpg import PGDialect_asyncpg
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.selectable import HasCTE

from bridle_infra.database.columns import Among, ClockMs, JsonText, Pairs, Place
from bridle_infra.database.engine import (
    Change,
    Conflict,
    DatabaseUnavailable,
    NewRow,
    Prepared,
    Row,
    Values,
    preparer,
)
from bridle_infra.database.postgres_pool import Pool
from bridle_infra.database.postgres_url import for_asyncpg

_MIGRATION_LOCK = int.from_bytes(b"bridle")
_DIALECT = PGDialect_asyncpg(paramstyle="numeric_dollar", json_serializer=msgspec.json.encode)  # type: ignore[no-untyped-call]
_UNAVAILABLE = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.ReadOnlySQLTransactionError,
)

Shape = tuple[tuple[Table, tuple[str, ...]], ...]


@compiles(ClockMs, "postgresql")
def _clock(element: ClockMs, compiler: SQLCompiler, **options: Any) -> str:
    return "CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)"


@compiles(Place, "postgresql")
def _place(element: Place, compiler: SQLCompiler, **options: Any) -> str:
    return """(SELECT concat_ws('/', system_identifier, oid, CAST(CAST('installation' AS regclass) AS oid))
        FROM pg_control_system(), pg_database WHERE datname = current_database())"""


@compiles(Among, "postgresql")
def _among(element: Among, compiler: SQLCompiler, **options: Any) -> str:
    column, listed = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} = ANY({listed})"


@compiles(Pairs, "postgresql")
def _pairs(element: Pairs, compiler: SQLCompiler, **options: Any) -> str:
    return f"jsonb_each_text({compiler.process(element.clauses, **options)})"


@compiles(JsonText, "postgresql")
def _json_text(element: JsonText, compiler: SQLCompiler, **options: Any) -> str:
    column, key = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} ->> {key})"


_prepare_read = preparer(_DIALECT)


@lru_cache(maxsize=512)
def _prepare(guard: ClauseElement, shape: Shape = (), also: tuple[Change, ...] = ()) -> Prepared:
    if not shape and not also:
        return Prepared(guard, _DIALECT)
    guarded = cast(HasCTE, guard).cte("guard")
    passed = exists(select(literal_column("1")).select_from(guarded))
    parts: list[HasCTE] = [change.where(passed) for change in also]
    for at, (table, names) in enumerate(shape):
        row = select(*(bindparam(f"row{at}_{name}", type_=table.c[name].type) for name in names))
        parts.append(table.insert().from_select(names, row.where(passed)))
    return Prepared(
        select(guarded).add_cte(*(part.cte(f"part{at}") for at, part in enumerate(parts))), _DIALECT
    )


@lru_cache(maxsize=512)
def _parameters(shape: Shape) -> list[str]:
    return [f"row{at}_{name}" for at, (_, names) in enumerate(shape) for name in names]


class Postgres:
    dialect = "postgresql"

    def __init__(self, url: str, pool: Pool) -> None:
        self._url, self._pool = url, pool
        self._silent = False
        self._probing = False

    @classmethod
    async def open(cls, url: str, connections: int) -> Self:
        url = for_asyncpg(url)
        pool = Pool(url, connections)
        try:
            [[encoding]] = await pool.fetch("SHOW server_encoding", [])
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise DatabaseUnavailable(str(error) or type(error).__name__) from error
        except ValueError:  # Its message may quote the password.
            raise DatabaseUnavailable(
                "its URL is malformed. Percent-encode any / # ? in its password"
            ) from None
        if encoding != "UTF8":  # It would work until someone wrote a letter that it lacks.
            pool.close()
            raise DatabaseUnavailable(f"its encoding is {encoding}, and Bridle needs one created with UTF8")
        return cls(url, pool)

    async def read(self, statement: ClauseElement, values: Values) -> list[Row]:
        return await self._run(_prepare_read(statement), values)

    async def write(
        self, guard: ClauseElement, values: Values, insert: Sequence[NewRow] = (), also: Sequence[Change] = ()
    ) -> list[Row]:
        shape = tuple([(table, tuple(row)) for table, row in insert])
        new = zip(_parameters(shape), chain.from_iterable([row.values() for _, row in insert]), strict=True)
        return await self._run(_prepare(guard, shape, tuple(also)), dict(new, **values))

    async def _run(self, prepared: Prepared, values: Values) -> list[Row]:
        """Once the server has gone silent, one statement at a time waits for it and the rest fail at once."""
        arguments, probe = prepared.arguments(values), self._silent
        if probe and self._probing:
            raise DatabaseUnavailable("it has stopped answering")
        self._probing |= probe
        try:
            records = await self._pool.fetch(prepared.sql, arguments)
        except asyncpg.UniqueViolationError as error:
            raise Conflict(error.as_dict().get("constraint_name")) from error
        except _UNAVAILABLE as error:
            self._silent = isinstance(error, TimeoutError)
            raise DatabaseUnavailable(type(error).__name__) from error
        finally:
            self._probing &= not probe
        self._silent = False
        return prepared.rows(records)

    async def has_table(self, name: str) -> bool:
        return bool(
            await self.read(select(true().label("found")).where(func.to_regclass(name).is_not(None)), {})
        )

    async def snapshot(self, read: Callable[[Connection], None]) -> None:
        # Without statistics for a tenant, the planner would sort all its rows again for each page.
        await self._transaction(
            read, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY", "SET LOCAL enable_sort = off"
        )

    async def migrate(self, upgrade: Callable[[Connection], None]) -> None:
        await self._transaction(upgrade, f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")

    async def _transaction(self, work: Callable[[Connection], None], *first: str) -> None:
        from sqlalchemy.ext.asyncio import create_async_engine  # It brings the whole ORM with it.

        engine = create_async_engine(
            "postgresql+asyncpg://", async_creator=lambda: asyncpg.connect(self._url), poolclass=NullPool
        )
        async with engine.begin() as connection:
            for statement in first:
                await connection.execute(text(statement))
            await connection.run_sync(work)

    async def purge_some(self) -> bool:
        """The server's own vacuum does what can be done."""
        return True

    async def close(self) -> None:
        self._pool.close()
