"""Connections to PostgreSQL, each lent for one statement.

No statement changes a session after its set-up, so there is nothing to reset. asyncpg's own pool would
still start a task and two timers to take each connection back, which costs as much as the statement.
"""

import asyncio
from time import monotonic
from typing import Any

import asyncpg
import msgspec

_CONNECT_SECONDS = 3
_STATEMENT_SECONDS = 5
# The server ends a slow statement first. So it stops working on it, and is not taken for silent.
_ANSWER_SECONDS = _STATEMENT_SECONDS + 0.5
_SILENCE_SECONDS = 4
_QUEUE_SECONDS = 30
# A plan made for one tenant's id expects no rows if the tenant is newer than the statistics, and may then
# take minutes. So plans are made for any tenant, as `planning.py` describes one.
_SET_UP = f"""
    SET plan_cache_mode = force_generic_plan;
    SET jit = off;
    SET statement_timeout = '{_STATEMENT_SECONDS}s'
"""
_SLOW_SECONDS = 0.1
_REPLAN_SECONDS = 1  # Under load everything is slow, and planning must not add to that.


class Pool:
    def __init__(self, url: str, size: int) -> None:
        self._url = url
        self._room = asyncio.Semaphore(size)
        self._idle: list[asyncpg.Connection[Any]] = []  # Last in, first out, since that one is the warmest.
        self._answered_at = 0.0
        self._outgrown: asyncpg.Connection[Any] | None = None
        self._replanned_at = 0.0
        self._closed = False

    async def fetch(self, sql: str, arguments: list[Any]) -> list[Any]:
        if self._room.locked():
            await self._queue()
        else:
            await self._room.acquire()
        connection, started = None, monotonic()
        try:
            connection = self._idle_connection() or await self._connect()
            async with asyncio.timeout(_ANSWER_SECONDS):
                if connection is self._outgrown:
                    self._outgrown = None
                    await connection.execute("DISCARD PLANS")
                records = await connection.fetch(sql, *arguments)
            self._answered_at = monotonic()
            return records
        except (TimeoutError, asyncpg.InternalClientError):
            if connection:
                connection.terminate()  # Or its next statement would wait for a silent server too.
            raise
        finally:
            self._room.release()
            if connection:
                self._take_back(connection, started)
            if self._closed:
                self.close()

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().terminate()

    def _take_back(self, connection: "asyncpg.Connection[Any]", lent_at: float) -> None:
        """A plan made for a small table would read it whole, however it grew, until the next ANALYZE."""
        now = monotonic()
        if now > max(lent_at + _SLOW_SECONDS, self._replanned_at + _REPLAN_SECONDS):
            self._outgrown, self._replanned_at = connection, now
        self._idle.append(connection)

    async def _queue(self) -> None:
        """A burst waits its turn while the server answers. A queue for a silent server gives up together."""
        joined_at = monotonic()
        async with asyncio.timeout(_QUEUE_SECONDS):
            await self._room.acquire()
        if monotonic() - max(joined_at, self._answered_at) > _SILENCE_SECONDS:
            self._room.release()
            raise TimeoutError

    def _idle_connection(self) -> "asyncpg.Connection[Any] | None":
        while self._idle:
            if not (connection := self._idle.pop()).is_closed():
                return connection
        return None

    async def _connect(self) -> "asyncpg.Connection[Any]":
        connection = await asyncpg.connect(self._url, timeout=_CONNECT_SECONDS)
        await connection.execute(_SET_UP, timeout=_CONNECT_SECONDS)
        # In jsonb's binary form, a version byte precedes the text.
        await connection.set_type_codec(
            "jsonb",
            schema="pg_catalog",
            format="binary",
            encoder=lambda encoded: b"\x01" + encoded,
            decoder=lambda stored: msgspec.json.decode(stored[1:]),
        )
        return connection
