"""Searching a tenant's tables for a person, and taking them out.

A thread with an active run is left as it is, since that run may yet carry out what was approved there.
"""

import asyncio
from dataclasses import dataclass
from typing import Any, cast

from sqlalchemy import Table, Text, bindparam, case, select

from bridle.entries import decode_entry
from bridle.messages import Message
from bridle_infra.database import Conflict
from bridle_infra.database.chat_tables import thread_words
from bridle_infra.database.columns import among
from bridle_infra.database.dataset_tables import dataset_parts
from bridle_infra.database.engine import Change, Row
from bridle_infra.database.knowledge_tables import documents, passages, vectors
from bridle_infra.database.mailing_tables import audience_members, audiences
from bridle_infra.database.tables import (
    ACTIVE,
    artifacts,
    effects,
    inbox,
    journal,
    model_calls,
    runs,
    threads,
    waits,
)
from bridle_infra.database.trace_tables import shown
from bridle_infra.erasure.mentions import ERASED, Mentions, Person, encode
from bridle_infra.store.erasure.batches import (
    batches,
    cursor_of,
    delete_between,
    key_of,
    order_of,
    rewrite,
    tenant_tables,
)
from bridle_infra.store.erasure.records import Progress, Remnant
from bridle_infra.store.erasure.rewriting import Rewriter, Verdict
from bridle_infra.store.erasure.trail import ROOT_ID, Trail
from bridle_infra.store.erasure.uploads import Uploads
from bridle_infra.store.mailing_key import MailingKeys
from bridle_infra.store.scope import Scope, Scoped, owned
from bridle_infra.store.thread_words import ThreadWords
from bridle_infra.store.titles import first_title

# The journal precedes threads, whose titles are made again from it.
_OF_THREADS = (journal, shown, waits, effects, model_calls, runs, threads)
_DERIVED = (thread_words, vectors)  # They follow the rows that they are made from.

_THREADS_OF_RUNS = select(runs.c.id, runs.c.thread_id).where(owned(runs), among(runs.c.id, "ids"))
_ROOTS = select(ROOT_ID).where(owned(threads))
_BUSY_ROOTS = _ROOTS.where(threads.c.id.in_(select(runs.c.thread_id).where(owned(runs), ACTIVE)))
_ROOTS_SINCE = _ROOTS.where(threads.c.activity >= bindparam("since"))
_UNREAD = select(inbox.c.id).where(owned(inbox), among(inbox.c.run_id, "ids")).limit(1)
_REMOVE_MEMBER = (
    audience_members.delete()
    .where(owned(audience_members, audience_id="audience", address_id="address"))
    .returning(audience_members.c.address_id)
)
_ONE_FEWER = audiences.update().where(owned(audiences, id="audience")).values(size=audiences.c.size - 1)
_HAS_OLD_TITLE = threads.c.title == bindparam("title_before", type_=Text)
_INDEX_AFRESH: tuple[Change, ...] = (
    thread_words.delete().where(owned(thread_words, thread_id="thread"), ~thread_words.c.in_title),
    threads.update()
    .where(owned(threads, id="thread"), threads.c.root_id.is_(None), threads.c.deleted_at.is_(None))
    .values(indexed=False, indexed_seq=0)
    .values(title=case((_HAS_OLD_TITLE, bindparam("title_after", type_=Text)), else_=threads.c.title)),
)
_BLANK_AS_SHOWN = (
    shown.update()
    .where(owned(shown, thread_id="thread"), shown.c.body.like(bindparam("shown_start", type_=Text)))
    .values(body=bindparam("shown_blank"))
)


@dataclass
class Look:
    """What one search of a thread met."""

    changed: bool = False
    held: bool = False


class PersonSearch(Scoped):
    def __init__(self, scope: Scope, person: Person, progress: Progress) -> None:
        super().__init__(scope)
        self.mentions, self._progress = Mentions(person), progress
        self._trail, self._keys = Trail(scope), MailingKeys(scope)
        self._uploads = Uploads(scope, self.mentions, progress)

    async def watch_busy_threads(self) -> None:
        self._progress.watched.update(row["root"] for row in await self._scope.read(_BUSY_ROOTS))

    async def everywhere(self, erasure_id: str) -> None:
        """It goes on from where it was. Runs that began meanwhile may have read what it had not reached."""
        progress = self._progress
        others = [table for table in tenant_tables() if table not in (*_OF_THREADS, *_DERIVED, artifacts)]
        for table in (*others, artifacts, *_OF_THREADS):
            if table.name in progress.searched:
                continue
            async for rows in batches(self._scope, table, progress.after, keys=table is dataset_parts):
                while not await self._clean(table, rows, Look()):
                    rows = await self._again(table, rows)
                progress.after = cursor_of(table, rows[-1]) if rows else progress.after
            if table is threads:
                since = f"run_{erasure_id.partition('_')[2]}"
                progress.watched.update(
                    row["root"] for row in await self._scope.read(_ROOTS_SINCE, since=since)
                )
                await self._uploads.clear_scraps()
            progress.searched.append(str(table.name))
            progress.after = None

    async def settle(self, root_id: str) -> dict[str, str]:
        """Search a watched thread until it is clean. If runs stand in the way, give them and their status."""
        while True:
            active, look = await self._trail.active_runs(root_id), Look()
            if active and (
                set(active.values()) != {"paused"} or await self._scope.first(_UNREAD, ids=[*active])
            ):
                return active
            for thread_id in await self._trail.family(root_id):
                for table in (*_OF_THREADS, artifacts):
                    async for rows in batches(self._scope, table, thread_id=thread_id):
                        look.changed |= not await self._clean(table, rows, look)
            if look.held and active:
                return active
            if not (look.changed or look.held):
                return {}

    async def _again(self, table: Table, rows: list[Row]) -> list[Row]:
        """The same rows as they are now."""
        key = key_of(table)
        query = select(table).where(owned(table, **{column.name: f"its_{column.name}" for column in key}))
        found = [
            await self._scope.first(query, **{f"its_{c.name}": row[c.name] for c in key}) for row in rows
        ]
        return [row for row in found if row]

    async def _clean(self, table: Table, rows: list[Row], look: Look) -> bool:
        """False if one of the rows changed after it was read."""
        if table is dataset_parts:
            await self._uploads.clean_tables(rows)
            return True
        if table in (documents, passages):
            rows = await self._uploads.clean_documents(rows)
        rewriter = Rewriter(self.mentions, await self._keys.get())
        if not (verdicts := await asyncio.to_thread(rewriter.judge, table, rows)):
            return True
        roots = await self._roots(table, verdicts)
        # After the rows were read: if no run is active now, all that wrote them have ended.
        busy = {root for root in set(roots) if root and await self._trail.active_runs(root)}
        whole = True
        for verdict, root in zip(verdicts, roots, strict=True):
            if (verdict.changes or verdict.delete) and root in busy:
                look.held = True
                self._progress.watched.add(root)
                continue
            if verdict.changes or verdict.delete:
                look.changed = True
                whole &= await self._apply(table, verdict)
                if root and table is journal and root not in self._progress.doomed:
                    self._progress.note(self._progress.rewritten_threads, root)
            if verdict.left and root not in self._progress.doomed:
                self._leave(table, verdict.row, root, verdict.left)
        return whole

    async def _roots(self, table: Table, verdicts: list[Verdict]) -> list[str]:
        """For each row the thread whose runs rely on it, or nothing."""
        rows = [verdict.row for verdict in verdicts]
        if table not in _OF_THREADS:
            return [""] * len(rows)
        if table in (effects, model_calls):
            found = await self._scope.read(_THREADS_OF_RUNS, ids=list({row["run_id"] for row in rows}))
            by_run = {run["id"]: run["thread_id"] for run in found}
            ids = [by_run.get(row["run_id"], "") for row in rows]
        else:
            ids = [row["id" if table is threads else "thread_id"] for row in rows]
        roots = await self._trail.roots_of(list(set(ids)))
        return [roots.get(id, "") for id in ids]

    async def _apply(self, table: Table, verdict: Verdict) -> bool:
        row, changes = verdict.row, verdict.changes
        if table is audience_members:
            member = {"audience": row["audience_id"], "address": row["address_id"]}
            await self._scope.write(_REMOVE_MEMBER, (), [_ONE_FEWER], **member)
        elif verdict.delete:
            await delete_between(self._scope, table, row, row)
        else:
            if table is threads and "title" in changes:
                await ThreadWords(self._scope).retitle(row["id"], changes["title"])
            also, values = _with_message(row, changes) if table is journal else ((), {})
            try:
                if not await rewrite(self._scope, table, row, changes, also, **values):
                    return False
            except Conflict:  # Two artifacts' names differed only in whom they named.
                return await self._apply(
                    table, Verdict(row, changes | {"name": f"{row['id']} {changes['name']}"})
                )
        self._progress.count(str(table.name))
        return True

    def _leave(self, table: Table, row: Row, root: str, reason: str) -> None:
        if root and table is not effects:
            place, id = "threads", root
        elif table is audience_members:
            place, id = "audiences", row["audience_id"]
        else:
            key = [row["id"]] if "id" in row else [row[column.name] for column in order_of(table)]
            place, id = str(table.name), self.mentions.out_of_text("/".join(map(str, key)))
            if user := self.mentions.person.user:
                id = "/".join(ERASED if part == user else part for part in id.split("/"))
        self._progress.note(self._progress.remaining, Remnant(place, id, reason))


def _with_message(row: Row, changes: Row) -> tuple[tuple[Change, ...], dict[str, Any]]:
    """What was made from a message changes in the same commit: search words, a title, and what models saw."""
    if row["kind"] not in ("user", "assistant", "tool") or "body" not in changes:
        return (), {}
    old, new = (cast(Message, decode_entry(row["kind"], each["body"])) for each in (row, changes))
    # A layer's copy goes whole. It may be cut inside a mention, where no search would find the rest.
    values: dict[str, Any] = {
        "thread": row["thread_id"],
        "shown_start": f'{{"id":"{old.id}"%',
        "shown_blank": encode({"id": old.id, "role": row["kind"], "text": ERASED}),
    }
    if row["kind"] == "tool":
        return (_BLANK_AS_SHOWN,), values
    titles = {"title_before": first_title([old]), "title_after": first_title([new])}
    return (*_INDEX_AFRESH, _BLANK_AS_SHOWN), values | titles
