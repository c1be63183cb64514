"""The documents that agents search."""

from contextlib import suppress
from operator import attrgetter
from typing import Annotated, Any

from fastapi import File, Request
from msgspec import structs
from starlette.datastructures import FormData

from bridle import RunError, ToolError
from bridle_infra.database import Conflict
from bridle_infra.knowledge.intake import read_file, read_url
from bridle_infra.knowledge.passages import Edition
from bridle_infra.knowledge.search import KnowledgeBase
from bridle_infra.refusal import Refusal
from bridle_infra.store.billing import Account
from bridle_infra.store.knowledge import DocumentRecord
from bridle_infra.store.knowledge.documents import Status
from bridle_infra.store.scope import Paging
from bridle_services.api.auth import Caller, Member, Viewer
from bridle_services.api.knowledge.schemas import (
    Address,
    Document,
    Embedding,
    KnowledgeBaseState,
    KnowledgeSearch,
    NewDocument,
    NewPage,
    NewSitemap,
    Passage,
    QueuedSitemap,
    SearchResults,
)
from bridle_services.api.knowledge.sitemaps import listed_pages
from bridle_services.api.paging import DEFAULT_LIMIT, Limit, NumberCursor, Page, Paged, page
from bridle_services.api.problems import Problem, failed_outside, not_found
from bridle_services.api.route import Made, Route, router
from bridle_services.api.shapes import Failure
from bridle_services.api.upload import ReadForm, UploadRoute, refused
from bridle_services.embedder import TenantEmbedder
from bridle_services.worker.budget import billed

_JSON_BYTES = 64 << 10


class _FileOrUrl(UploadRoute):
    """A URL may come as JSON, like any other body."""

    async def read(self, request: Request) -> Request:
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            return await super().read(request)
        if 0 < int(request.headers.get("content-length", 0)) < _JSON_BYTES:
            with suppress(Problem):
                match fields := await (await Route.read(self, request)).json():
                    case {"url": _} if all(isinstance(value, str | None) for value in fields.values()):
                        return ReadForm(
                            request, FormData({name: each for name, each in fields.items() if each})
                        )
        detail = (
            'Send a file as multipart/form-data (curl -F file=@PATH), or JSON such as {"url": "https://..."}.'
        )
        raise Problem(422, "invalid_request", detail)


routes = router("knowledge")
_taking = router("knowledge", _FileOrUrl)
_OR_JSON: dict[str, Any] = {
    "requestBody": {"content": {"application/json": {"schema": NewPage.model_json_schema()}}}
}


@_taking.post("/knowledge/documents", status_code=201, openapi_extra=_OR_JSON)
async def add_document(caller: Member, makings: Made, form: Annotated[NewDocument, File()]) -> Document:
    """It is searchable once this answers. A URL that a document has already is read again, into that one."""
    documents, document_id = caller.tenant.knowledge.documents, makings.id("doc")
    edition, saved = await _read(caller, form), None
    while not saved:
        if form.url and (old := await documents.at_url(form.url)):
            saved = await documents.replace(old, edition)
        else:
            saved = await documents.add(document_id, edition, form.url) or await documents.get(document_id)
    return _changed(caller, saved)


@_taking.put("/knowledge/documents/{document_id}", openapi_extra=_OR_JSON)
async def replace_document(
    caller: Member, document_id: str, form: Annotated[NewDocument, File()]
) -> Document:
    """A search sees the old content or the new. If the new is refused, the old stays."""
    await _find(caller, document_id)
    edition, saved = await _read(caller, form), None
    while not saved:
        old = await _find(caller, document_id)
        moved = structs.replace(old, url=form.url, sitemap=old.sitemap if form.url == old.url else None)
        try:
            saved = await caller.tenant.knowledge.documents.replace(moved, edition)
        except Conflict:
            raise Problem(
                409, "url_taken", "Another document has this URL. Replace or delete that one."
            ) from None
    return _changed(caller, saved)


@routes.get("/knowledge/documents")
async def list_documents(
    caller: Viewer, paging: Paged, status: Status | None = None, sitemap: Address | None = None
) -> Page[Document]:
    """Newest first."""
    return page(await caller.tenant.knowledge.documents.page(paging, status=status, sitemap=sitemap), paging)


@routes.get("/knowledge/documents/{document_id}")
async def get_document(caller: Viewer, document_id: str) -> Document:
    return Document.model_validate(await _find(caller, document_id))


@routes.get("/knowledge/documents/{document_id}/passages")
async def list_passages(
    caller: Viewer,
    document_id: str,
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = "",
) -> Page[Passage]:
    """The document's text as it was read, in order."""
    paging = Paging(limit, int(cursor or 0), descending=False)
    edition = (await _find(caller, document_id)).edition
    return page(await caller.tenant.knowledge.passages.page(edition, paging), paging, attrgetter("position"))


@routes.delete("/knowledge/documents/{document_id}", status_code=204)
async def delete_document(caller: Member, document_id: str) -> None:
    if not await caller.tenant.knowledge.documents.remove(document_id):
        raise not_found("document", document_id, "knowledge/documents")
    caller.platform.jobs.soon("knowledge", caller.tenant.id)


@routes.post("/knowledge/sitemaps", status_code=202)
async def add_sitemap(caller: Member, body: NewSitemap) -> QueuedSitemap:
    """Each page becomes a `pending` document, which a job fetches. Pages that are known are read again."""
    urls, warnings = await listed_pages(caller.platform.outbound, body.url)
    await caller.tenant.knowledge.documents.queue(body.url, urls)
    caller.platform.jobs.soon("knowledge", caller.tenant.id)
    return QueuedSitemap(url=body.url, pages=len(urls), warnings=warnings)


@routes.delete("/knowledge/sitemaps", status_code=204)
async def delete_sitemap(caller: Member, url: Address) -> None:
    """Deletes each document that this sitemap listed."""
    documents = caller.tenant.knowledge.documents
    if not await documents.page(Paging(1), sitemap=url):
        raise Problem(
            404, "sitemap_not_found", "No document came from this sitemap. Each shows its `sitemap`."
        )
    await documents.remove_sitemap(url)
    caller.platform.jobs.soon("knowledge", caller.tenant.id)


@routes.post("/knowledge/search")
async def search_knowledge(caller: Viewer, body: KnowledgeSearch) -> SearchResults:
    config = await caller.config()
    async with billed(config, caller.tenant.meters, Account(user=caller.actor)) as models:
        knowledge = KnowledgeBase(caller.tenant.knowledge, TenantEmbedder.of(config, models))
        passages, mode, note = await knowledge.search(body.query, body.limit)
    return SearchResults(
        data=list(map(Passage.model_validate, passages)), mode=mode, notes=[note] if note else []
    )


@routes.get("/knowledge")
async def get_knowledge_base(caller: Viewer) -> KnowledgeBaseState:
    """Its size, and how far fetching and embedding have got."""
    totals = await caller.tenant.knowledge.documents.totals()
    return KnowledgeBaseState(**structs.asdict(totals), embedding=await _embedding(caller))


routes.routes.extend(_taking.routes)


async def _embedding(caller: Caller) -> Embedding | None:
    knowledge, models = caller.tenant.knowledge, (await caller.config()).models
    if not (model := models.routing and models.routing.embedding):
        return None
    try:
        space, error = models.endpoint(model).origin, await knowledge.upkeep.setback()
        failure = error and Failure.model_validate(error)
    except RunError as unusable:
        space, failure = "none", Failure.model_validate(unusable)
    waiting = (await knowledge.vectors.progress(space)).waiting
    return Embedding(model=model, waiting=waiting, error=failure if waiting else None)


async def _read(caller: Caller, form: NewDocument) -> Edition:
    try:
        if form.file:
            filename = form.file.filename or "document"
            return await read_file(caller.tenant.id, await form.file.read(), filename, form.name or filename)
        assert form.url
        return await read_url(caller.tenant.id, caller.platform.outbound, form.url, form.name or "")
    except Refusal as error:
        raise refused(error) from None
    except ToolError as error:
        raise failed_outside("fetch_failed", error) from None


def _changed(caller: Caller, document: DocumentRecord) -> Document:
    caller.platform.jobs.soon("knowledge", caller.tenant.id)
    return Document.model_validate(document)


async def _find(caller: Caller, document_id: str) -> DocumentRecord:
    if not (document := await caller.tenant.knowledge.documents.get(document_id)):
        raise not_found("document", document_id, "knowledge/documents")
    return document
