"""Erasing the trail that a deleted thread leaves.

Who proposed and decided which tool, when, and for how much money, stays. So does the ledger, with its keys
hashed, since a later campaign may have to leave out whoever an erased one reached.
"""

import asyncio
import re
from collections.abc import Sequence

import msgspec
from sqlalchemy import Table, bindparam, func, null, select

from bridle.entries import Asked, decode_entry
from bridle.ids import ID_PATTERN
from bridle.messages import ToolResult
from bridle.plans import Answer, Plan, Proposal
from bridle_infra.database.columns import NOW, Json, JsonText, among, now
from bridle_infra.database.engine import Row
from bridle_infra.database.tables import ACTIVE, UNKNOWN, effects, journal, runs, threads, waits
from bridle_infra.erasure.mentions import ERASED
from bridle_infra.store.erasure.batches import batches, rewrite
from bridle_infra.store.mailing_key import MailingKey, MailingKeys
from bridle_infra.store.scope import Scoped, owned
from bridle_infra.store.sent_mail import details_after_erasure
from bridle_infra.store.thread_deletion import FAMILY, FAMILY_RUNS

ROOT_ID = func.coalesce(threads.c.root_id, threads.c.id).label("root")

_HASHED = re.compile(f"adr_{ID_PATTERN}")
_ROOTS = select(threads.c.id, ROOT_ID).where(owned(threads), among(threads.c.id, "ids"))
_STARTED_BY = select(threads.c.id).where(
    owned(threads, user="its_user"), threads.c.root_id.is_(None), threads.c.erased_at.is_(None)
)
_BRANCHES = select(threads.c.id, threads.c.deleted_at).where(
    owned(threads), among(threads.c.branched_from, "ids")
)
_ACTIVE = FAMILY_RUNS.add_columns(runs.c.status).where(ACTIVE)
_IN_DOUBT = select(effects.c.id).where(owned(effects), UNKNOWN, effects.c.run_id.in_(FAMILY_RUNS)).limit(1000)
_HASH_KEYS = (
    effects.update()
    .where(owned(effects), among(effects.c.id, "ids"))
    .values(key=JsonText(bindparam("hashes", type_=Json), effects.c.id), result=null(), detail=null())
)
_MARK = threads.update().where(owned(threads), threads.c.id.in_(FAMILY)).values(erased_at=NOW)


def hashed_key(key: MailingKey, text: str) -> str:
    """An address gets its suppression's id. That ignores case, as other keys must not."""
    if _HASHED.fullmatch(text):
        return text
    return key.address_id(text if text == text.lower() else text.encode().hex())


class Trail(Scoped):
    """Deleted threads count here. A root is the thread at the top of its subagents'."""

    async def roots_of(self, thread_ids: Sequence[str]) -> dict[str, str]:
        return {row["id"]: row["root"] for row in await self._scope.read(_ROOTS, ids=list(thread_ids))}

    async def started_by(self, user: str) -> list[str]:
        return [row["id"] for row in await self._scope.read(_STARTED_BY, its_user=user)]

    async def family(self, root_id: str) -> list[str]:
        return [row["id"] for row in await self._scope.read(FAMILY, thread=root_id)]

    async def active_runs(self, root_id: str) -> dict[str, str]:
        """With the status of each."""
        return {row["id"]: row["status"] for row in await self._scope.read(_ACTIVE, thread=root_id)}

    async def branches(self, thread_ids: Sequence[str]) -> list[str]:
        """Those that are not deleted, however far removed."""
        found: list[str] = []
        while rows := await self._scope.read(_BRANCHES, ids=list(thread_ids)):
            found += [row["id"] for row in rows if not row["deleted_at"]]
            thread_ids = [row["id"] for row in rows]
        return found

    async def in_doubt(self, root_id: str) -> list[str]:
        """Its effects whose outcome is unknown."""
        return [row["id"] for row in await self._scope.read(_IN_DOUBT, thread=root_id)]

    async def erase(self, root_id: str) -> list[str]:
        """The thread must be deleted. It gives the effects in doubt, whose keys must stay readable."""
        key, in_doubt = await MailingKeys(self._scope).get(), await self.in_doubt(root_id)
        for thread_id in await self.family(root_id):
            for table in (journal, waits):
                while not await self._blank(table, thread_id, key):
                    pass
            async for rows in batches(self._scope, effects, thread_id=thread_id):
                await self._blank_effects([row for row in rows if row["status"] != "outcome_unknown"], key)
        if not in_doubt:
            await self._scope.write(_MARK, thread=root_id, now=now())
        return in_doubt

    async def _blank(self, table: Table, thread_id: str, key: MailingKey) -> bool:
        """False if another change got in first."""
        async for rows in batches(self._scope, table, thread_id=thread_id):
            for row in rows:
                blank = _blank_line(row, key) if table is journal else _blank_wait(row, key)
                changes = {name: value for name, value in blank.items() if row[name] != value}
                if changes and not await rewrite(self._scope, table, row, changes):
                    return False
        return True

    async def _blank_effects(self, rows: list[Row], key: MailingKey) -> None:
        def hash_keys() -> dict[str, str]:
            hashed = ((row, hashed_key(key, row["key"])) for row in rows)
            return {
                row["id"]: new for row, new in hashed if new != row["key"] or row["result"] or row["detail"]
            }

        if hashes := await asyncio.to_thread(hash_keys):
            await self._scope.write(_HASH_KEYS, ids=list(hashes), hashes=hashes)
        for row in rows:
            if row["resolution"] and row["resolution"].get("note"):
                await rewrite(self._scope, effects, row, {"resolution": row["resolution"] | {"note": None}})


def _blank_line(row: Row, key: MailingKey) -> Row:
    match entry := decode_entry(row["kind"], row["body"]):
        case Asked(question=Proposal() as proposal):
            entry = entry.replace(question=_blank_proposal(proposal, key))
        case ToolResult():
            entry = entry.replace(text=ERASED, notes=())
    return {"body": msgspec.json.encode(entry).decode(), "steps": None}


def _blank_wait(row: Row, key: MailingKey) -> Row:
    if not row["answer"]:
        return {}
    answer = msgspec.json.decode(row["answer"], type=Answer)
    edited = answer.edited and _blank_proposal(answer.edited, key)
    return {"answer": msgspec.json.encode(answer.replace(reason=None, text=None, edited=edited)).decode()}


def _blank_proposal(proposal: Proposal, key: MailingKey) -> Proposal:
    if (plan := proposal.plan).summary == ERASED and not proposal.arguments:
        return proposal
    spend = plan.spend and plan.spend.replace(warning="")
    blank = Plan(ERASED, details_after_erasure(proposal, key), plan.connection, spend=spend)
    return proposal.replace(arguments={}, plan=blank)
