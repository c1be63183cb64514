"""The replies that are kept for idempotency keys. Their rows stay, so that a repeat still does nothing."""

import re

import msgspec
from sqlalchemy import select

from bridle.ids import ID_PATTERN
from bridle_infra.database.columns import among
from bridle_infra.database.engine import Row
from bridle_infra.database.tables import idempotency, threads
from bridle_infra.erasure.mentions import Mentions
from bridle_infra.store.erasure.batches import batches
from bridle_infra.store.idempotency import GONE, Idempotency
from bridle_infra.store.scope import Scoped, owned

_THREAD_ID = re.compile(f"thr_{ID_PATTERN}")
_DELETED = select(threads.c.id).where(
    owned(threads), among(threads.c.id, "ids"), threads.c.deleted_at.is_not(None)
)


class KeptReplies(Scoped):
    async def erase(self, mentions: Mentions | None = None, naming: str = "") -> int:
        """Drop those that hold `naming` or a deleted thread's id, and take `mentions` out of the rest."""
        kept, changed = Idempotency(self._scope), 0
        async for rows in batches(self._scope, idempotency):
            for row in rows:
                if row["status"] not in (None, GONE) and (
                    new := await self._without(row, kept.reply_in(row).decode(), mentions, naming)
                ):
                    await kept.put_reply(row, *new)
                    changed += 1
        return changed

    async def _without(
        self, row: Row, reply: str, mentions: Mentions | None, naming: str
    ) -> tuple[int, bytes] | None:
        ids = _THREAD_ID.findall(reply)
        if (naming and naming in reply) or (ids and await self._scope.first(_DELETED, ids=ids)):
            return GONE, b""
        if not (mentions and mentions.may_be_in(reply)):
            return None
        old = msgspec.json.decode(reply)
        return None if (new := mentions.out_of(old)) == old else (row["status"], msgspec.json.encode(new))
