from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import UploadFile
from pydantic import AfterValidator, Field, StringConstraints, model_validator
from yarl import URL

from bridle import ToolError
from bridle_agents.tools.urls import web_address
from bridle_infra.knowledge.search import LONGEST_QUESTION
from bridle_infra.store.knowledge.documents import Status
from bridle_services.api.shapes import Body, Failure, Label, Reply

_LONGEST_URL = 2000


def page_address(text: str) -> str:
    """In one spelling, so that a page is one document however it is written."""
    try:
        url = URL(web_address(text).geturl())
    except ToolError as error:
        raise ValueError(error.message.removeprefix("`url` ")) from None
    address = str(url.with_path(url.raw_path, encoded=True, keep_query=True))
    if len(address) > _LONGEST_URL:
        raise ValueError(f"must have at most {_LONGEST_URL} characters")
    return address


Address = Annotated[str, Field(max_length=_LONGEST_URL), AfterValidator(page_address)]


class NewPage(Body):
    url: Address | None = Field(None, description="Of a web page, or of a file in any of the formats.")
    name: Label | None = Field(None, description="Otherwise the file's name or the page's title.")


class NewDocument(NewPage):
    file: UploadFile | None = Field(None, description="Markdown, text, HTML, PDF or DOCX.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.file is None) == (self.url is None):
            raise ValueError("give either `file` or `url`")
        return self


class Document(Reply):
    id: str
    name: str
    url: str | None
    sitemap: str | None = Field(description="The one that listed it.")
    status: Status = Field(description="A page that is `pending` or `failed` keeps any passages that it had.")
    error: Failure | None
    format: str | None
    size: int
    passages: int
    created_at: datetime
    updated_at: datetime


class Passage(Reply):
    document_id: str
    document: str = Field(description="Its name.")
    url: str | None
    position: int = Field(description="Among the document's passages, from 1.")
    heading: str | None = Field(description="With those above it, as `Plans > Pro`.")
    page: int | None = Field(description="In a PDF, from 1.")
    text: str


class NewSitemap(Body):
    url: Address


class QueuedSitemap(Reply):
    url: str
    pages: int = Field(description="How many are now `pending`.")
    warnings: list[str] = Field(description="What was left out, and why.")


class KnowledgeSearch(Body):
    query: Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_QUESTION, strip_whitespace=True)]
    limit: int = Field(10, ge=1, le=50)


class SearchResults(Reply):
    data: list[Passage] = Field(description="Best first.")
    mode: Literal["full_text", "hybrid"]
    notes: list[str] = Field(description="Why the results are less than they could be.")


class Embedding(Reply):
    model: str
    waiting: int = Field(description="Documents that are not embedded yet.")
    error: Failure | None = Field(description="Why embedding has stopped. It is tried again.")


class KnowledgeBaseState(Reply):
    documents: int
    pending: int
    failed: int
    passages: int
    embedding: Embedding | None
