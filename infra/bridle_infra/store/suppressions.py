"""The addresses that a tenant must not mail."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct
from sqlalchemy import Integer, Text, bindparam, func, null, select, true

from bridle_infra.connectors.addresses import parse_addresses
from bridle_infra.database import Conflict
from bridle_infra.database.columns import NOW, Timestamp, among, now, pairs
from bridle_infra.database.mailing_tables import EVER_LIFTED, suppressions
from bridle_infra.database.tables import tenants
from bridle_infra.store.mailing_key import MailingKeys
from bridle_infra.store.scope import Paging, Scope, Scoped, owned, within
from bridle_infra.store.sight import TENANT

Reason = Literal["manual", "bounced", "unsubscribed", "complained"]  # From the weakest to the strongest.
Source = Literal["link", "smtp", "webhook", "api", "import", "agent", "erasure"]

BATCH = 2000  # Rows to a statement, so that no other write waits long.


class SuppressionRecord(Struct, frozen=True):
    id: str
    address: str | None
    reason: Reason
    source: Source
    created_at: datetime


# In force now, or at any time since the tenant had made `lifts` lifts.
BARS = suppressions.c.active | (suppressions.c.lift > bindparam("lifts", type_=Integer))

_ACTIVE = owned(suppressions) & suppressions.c.active
_ALL = select(*(suppressions.c[name] for name in SuppressionRecord.__struct_fields__)).where(_ACTIVE)
_BARRED = select(suppressions.c.id).where(owned(suppressions), among(suppressions.c.id, "ids"), BARS)
_CAUSE = {
    "reason": bindparam("why", type_=Text),
    "source": bindparam("how", type_=Text),
    "active": true(),
    "created_at": NOW,
}
_MOVED_AT = select(tenants.c.moved_at).where(tenants.c.id == TENANT).scalar_subquery()
# One from before the tenant moved away may have been lifted at its new server.
_RENEW = (
    suppressions.update()
    .where(owned(suppressions), among(suppressions.c.id, "ids"))
    .where(~suppressions.c.active | (suppressions.c.created_at < _MOVED_AT))
    .values(_CAUSE)
    .returning(suppressions.c.id)
)
_STRENGTHEN = (
    suppressions.update()
    .where(_ACTIVE, among(suppressions.c.id, "ids"), among(suppressions.c.reason, "weaker"))
    .values(_CAUSE)
)
_FORGET_ADDRESSES = (
    suppressions.update().where(owned(suppressions), among(suppressions.c.id, "ids")).values(address=null())
)
_given = pairs("addresses")
_other = suppressions.alias("other")
# Not NOT EXISTS: for a table without statistics, PostgreSQL would make that a quadratic join.
_KNOWN = (
    select(func.count()).where(owned(_other), _other.c.id == _given.c.key).correlate(_given).scalar_subquery()
)
_ADD = (
    suppressions.insert()
    .from_select(
        ["tenant_id", "id", "address", *_CAUSE],
        select(bindparam("tenant", type_=Text), _given.c.key, _given.c.value, *_CAUSE.values()).where(
            _KNOWN == 0
        ),
    )
    .returning(suppressions.c.id)
)
_LIFTS = select(func.coalesce(func.max(suppressions.c.lift), 0).label("lifts")).where(
    owned(suppressions), EVER_LIFTED
)
_LIFT = (
    suppressions.update()
    .where(_ACTIVE, suppressions.c.id == bindparam("address_id"))
    .values(active=False, lift=_LIFTS.correlate(None).scalar_subquery() + 1)
    .returning(suppressions.c.id)
)
_COUNTS = (
    select(suppressions.c.reason, suppressions.c.source, func.count().label("count"))
    .where(_ACTIVE, suppressions.c.created_at >= bindparam("since", type_=Timestamp))
    .group_by(suppressions.c.reason, suppressions.c.source)
)


class Suppressions(Scoped):
    """Tools get these with `run.use(Suppressions)`. A mailbox is as `parse_address` gives it, in any case."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.keys = MailingKeys(scope)

    async def add(self, mailboxes: Sequence[str], reason: Reason, source: Source) -> int:
        """How many are new. One that is already suppressed keeps the stronger of the two reasons."""
        key, added = await self.keys.get(), 0
        cause = {"why": reason, "how": source, "now": now()}
        weaker = list(get_args(Reason)[: get_args(Reason).index(reason)])
        for start in range(0, len(mailboxes), BATCH):
            batch = {key.address_id(each): each.lower() for each in mailboxes[start : start + BATCH]}
            while True:
                with suppress(Conflict):
                    added += await self._scope.count_written(_ADD, addresses=batch, **cause)
                    break
            added += await self._scope.count_written(_RENEW, ids=list(batch), **cause)
            await self._scope.write(_STRENGTHEN, ids=list(batch), weaker=weaker, **cause)
        return added

    async def add_unreadably(self, mailboxes: Sequence[str]) -> None:
        """For someone who is erased. Suppressing them again later does not bring the address back."""
        key = await self.keys.get()
        await self.add(mailboxes, "manual", "erasure")
        await self._scope.write(_FORGET_ADDRESSES, ids=[key.address_id(each) for each in mailboxes])

    async def add_typed(
        self, texts: Sequence[str], reason: Reason, source: Source
    ) -> tuple[int, list[tuple[str, str]]]:
        """How many are new, and the texts that are no address, with why. Those never hold up the rest."""
        mailboxes, invalid = await asyncio.to_thread(parse_addresses, texts)
        return await self.add(mailboxes, reason, source), invalid

    async def lift(self, address_id: str) -> bool:
        while True:
            with suppress(Conflict):
                return await self._scope.write(_LIFT, address_id=address_id) is not None

    async def lifts(self) -> int:
        """How many there have been. A plan keeps this, so that a later lift adds nobody to it."""
        [row] = await self._scope.read(_LIFTS)
        return int(row["lifts"])

    async def barred(self, mailboxes: Sequence[str], lifts: int | None = None) -> set[str]:
        """Those of `mailboxes` that are suppressed, or have been since there were so many `lifts`."""
        if not (key := await self.keys.find()):
            return set()
        lifts = await self.lifts() if lifts is None else lifts
        found: set[str] = set()
        for start in range(0, len(mailboxes), BATCH):
            batch = {each: key.address_id(each) for each in mailboxes[start : start + BATCH]}
            ids = {row["id"] for row in await self._scope.read(_BARRED, ids=[*batch.values()], lifts=lifts)}
            found.update(each for each, address_id in batch.items() if address_id in ids)
        return found

    async def page(
        self, paging: Paging, mailbox: str | None, reason: Reason | None, after: datetime | None
    ) -> list[SuppressionRecord]:
        query = _ALL.where(*within(suppressions.c.created_at, after, None))
        if mailbox is not None:
            query = query.where(suppressions.c.id == (await self.keys.get()).address_id(mailbox))
        if reason is not None:
            query = query.where(suppressions.c.reason == reason)
        rows = await self._scope.read(paging.apply(query, suppressions.c.id))
        return [SuppressionRecord(**row) for row in rows]

    async def since(self, moment: datetime) -> list[SuppressionRecord]:
        found: list[SuppressionRecord] = []
        while page := await self.page(Paging(BATCH, found[-1].id if found else None), None, None, moment):
            found += page
        return found

    async def counts(self, since: datetime) -> Counter[tuple[Reason, Source]]:
        rows = await self._scope.read(_COUNTS, since=since)
        return Counter({(row["reason"], row["source"]): row["count"] for row in rows})
