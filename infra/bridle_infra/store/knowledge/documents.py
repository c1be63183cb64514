"""A knowledge base's documents. Each shows one edition, and moves to the next in one commit."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal

from msgspec import Struct, structs
from sqlalchemy import bindparam, func, select

from bridle import RunError
from bridle.ids import new_id
from bridle_infra.database import Conflict
from bridle_infra.database.columns import NOW, among, now
from bridle_infra.database.engine import NewRow, Row
from bridle_infra.database.knowledge_tables import documents, scraps
from bridle_infra.knowledge.passages import Edition
from bridle_infra.store.knowledge.index import Indexed
from bridle_infra.store.knowledge.passages import Passages
from bridle_infra.store.knowledge.upkeep import WAKE, Upkeep
from bridle_infra.store.scope import Paging, insert_owned, matching, owned

MOST_DOCUMENTS = 20_000
MOST_PASSAGES = 250_000
_AT_ONCE = 200

Status = Literal["pending", "ready", "failed"]


class DocumentRecord(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    url: str | None = None
    sitemap: str | None = None
    status: Status = "pending"
    error: dict[str, str] | None = None
    attempts: int = 0
    due_at: datetime | None = None
    edition: str = ""
    format: str | None = None
    size: int = 0
    digest: str = ""
    passages: int = 0
    space: str = ""
    created_at: datetime
    updated_at: datetime


class Totals(Struct, frozen=True):
    documents: int
    pending: int
    failed: int
    passages: int


_FIELDS = DocumentRecord.__struct_fields__
_COLUMNS = [documents.c[name] for name in _FIELDS]
_ALL = select(*_COLUMNS).where(owned(documents))
_GET = _ALL.where(documents.c.id == bindparam("document"))
_AT_URL = _ALL.where(documents.c.url == bindparam("url"))
_DUE = _ALL.where(documents.c.due_at <= NOW).order_by(documents.c.due_at).limit(bindparam("most"))
_NEXT_DUE = select(func.min(documents.c.due_at).label("at")).where(owned(documents))
_TOTALS = select(
    func.count().label("documents"),
    *(func.count().filter(documents.c.status == name).label(name) for name in ("pending", "failed")),
    func.coalesce(func.sum(documents.c.passages), 0).label("passages"),
).where(owned(documents))
_SIZE = select(func.count().label("documents"), func.sum(documents.c.passages).label("passages")).where(
    owned(documents)
)

_UNCHANGED = owned(documents, id="document", edition="old")
_IN_TIME = select(scraps.c.edition).where(owned(scraps, edition="written"), scraps.c.due_at > NOW).exists()
_STATE = ("url", "sitemap", "status", "error", "attempts", "due_at", "updated_at")
_CONTENT = ("name", "edition", "format", "size", "digest", "passages", "space")
_CREATE = insert_owned(documents, *_FIELDS).returning(*_COLUMNS)
_SET_STATE = (
    documents.update()
    .where(_UNCHANGED)
    .values({name: bindparam(name) for name in _STATE})
    .returning(*_COLUMNS)
)
_REPLACE = _SET_STATE.where(_IN_TIME).values({name: bindparam(name) for name in _CONTENT})
_SHOW = scraps.delete().where(owned(scraps, edition="written"))
_REMOVE = documents.delete().where(_UNCHANGED).returning(documents.c.id)
_REMOVE_UNREAD = documents.delete().where(owned(documents, sitemap="sitemap"), documents.c.edition == "")
_QUEUE_AGAIN = (
    documents.update()
    .where(owned(documents), among(documents.c.url, "urls"))
    .values(status="pending", attempts=0, due_at=NOW, sitemap=bindparam("sitemap"))
)
_KNOWN = select(documents.c.url).where(owned(documents), documents.c.url.is_not(None))


class Documents(Indexed):
    async def get(self, document_id: str) -> DocumentRecord | None:
        return _record(await self._scope.first(_GET, document=document_id))

    async def at_url(self, url: str) -> DocumentRecord | None:
        return _record(await self._scope.first(_AT_URL, url=url))

    async def page(self, paging: Paging, **equal: str | None) -> list[DocumentRecord]:
        query = _ALL.where(*matching(documents, **equal))
        return [DocumentRecord(**row) for row in await self._scope.read(paging.apply(query, documents.c.id))]

    async def totals(self) -> Totals:
        [row] = await self._scope.read(_TOTALS)
        return Totals(**row)

    async def add(self, document_id: str, edition: Edition, url: str | None) -> DocumentRecord | None:
        """None if a document has this id or URL already."""
        await Upkeep(self._scope).enrol()
        at = now()
        blank = DocumentRecord(id=document_id, name="", url=url, created_at=at, updated_at=at)
        written, values = await self._write(blank, edition, 1)
        try:
            return _record(await self._scope.write(_CREATE, (), [_SHOW, WAKE], now=at, **values))
        except Conflict:
            await Passages(self._scope, self._index).abandon(written)
            return None

    async def replace(self, old: DocumentRecord, edition: Edition) -> DocumentRecord | None:
        """None if `old` has been replaced or removed meanwhile. A URL that is taken is a `Conflict`."""
        if edition.digest == old.digest:
            return await self.set_state(old, status="ready", error=None, attempts=0, due_at=None)
        written, values = await self._write(old, edition, 0)
        values |= {"document": old.id, "old": old.edition, "now": now()}
        row = None
        try:
            row = await self._scope.write(_REPLACE, _scrapped(old), [_SHOW, WAKE], **values)
        finally:
            if not row:
                await Passages(self._scope, self._index).abandon(written)
        return _record(row)

    async def set_state(self, old: DocumentRecord, **changes: object) -> DocumentRecord | None:
        values = structs.asdict(old) | changes | {"updated_at": now()}
        return _record(await self._scope.write(_SET_STATE, document=old.id, old=old.edition, **values))

    async def remove(self, document_id: str) -> bool:
        while old := await self.get(document_id):
            if await self._scope.write(_REMOVE, _scrapped(old), document=old.id, old=old.edition):
                return True
        return False

    async def remove_sitemap(self, sitemap: str) -> None:
        await self._scope.write(_REMOVE_UNREAD, sitemap=sitemap)
        while some := await self.page(Paging(_AT_ONCE), sitemap=sitemap):
            for document in some:
                await self.remove(document.id)

    async def queue(self, sitemap: str, urls: Sequence[str]) -> None:
        """Have the job fetch each page, whether or not it is known."""
        await Upkeep(self._scope).enrol()
        while True:
            known = {row["url"] for row in await self._scope.read(_KNOWN)}
            new, at = [url for url in urls if url not in known], now()
            await self._check_room(len(new), 0)
            with suppress(Conflict):  # Another request has added one of them meanwhile.
                for start in range(0, len(urls), _AT_ONCE):
                    some = urls[start : start + _AT_ONCE]
                    if rows := [_unread(url, sitemap, at) for url in some if url not in known]:
                        await self._index.insert(documents, rows)
                    again = [url for url in some if url in known]
                    await self._scope.write(_QUEUE_AGAIN, urls=again, sitemap=sitemap, now=at)
                    await self._scope.write(WAKE, now=at)
                return

    async def due(self, most: int) -> list[DocumentRecord]:
        return [DocumentRecord(**row) for row in await self._scope.read(_DUE, now=now(), most=most)]

    async def next_due(self) -> datetime | None:
        [row] = await self._scope.read(_NEXT_DUE)
        at: datetime | None = row["at"]
        return at

    async def _write(self, old: DocumentRecord, edition: Edition, more_documents: int) -> tuple[str, Row]:
        """Store the passages, and give the row that would show them."""
        await self._check_room(more_documents, len(edition.passages) - old.passages)
        written = await Passages(self._scope, self._index).write(edition.passages)
        values = structs.asdict(old) | structs.asdict(edition)
        values |= {
            "edition": written,
            "written": written,
            "passages": len(edition.passages),
            "space": "",
            "updated_at": now(),
        }
        return written, values | {"status": "ready", "error": None, "attempts": 0, "due_at": None}

    async def _check_room(self, more_documents: int, more_passages: int) -> None:
        [size] = await self._scope.read(_SIZE)
        for name, more, most in (
            ("documents", more_documents, MOST_DOCUMENTS),
            ("passages", more_passages, MOST_PASSAGES),
        ):
            if more > 0 and (size[name] or 0) + more > most:
                raise RunError(
                    "too_many",
                    f"A knowledge base holds at most {most:,} {name}. Delete documents first.",
                )


def _record(row: Row | None) -> DocumentRecord | None:
    return DocumentRecord(**row) if row else None


def _scrapped(old: DocumentRecord) -> list[NewRow]:
    return [(scraps, {"edition": old.edition, "due_at": now()})] if old.edition else []


def _unread(url: str, sitemap: str, at: datetime) -> Row:
    record = DocumentRecord(id=new_id("doc"), name=url[:200], url=url, created_at=at, updated_at=at)
    return structs.asdict(record) | {"sitemap": sitemap, "due_at": at}
