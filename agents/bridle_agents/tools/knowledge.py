"""Searching the tenant's own documents."""

from typing import Annotated

from pydantic import Field

from bridle import Run, tool
from bridle_infra.knowledge.search import KnowledgeBase
from bridle_infra.store.knowledge import Found

_PASSAGES = 5
_NOTHING = "Nothing matches. Try other words, in the documents' language."


@tool(finds_links=True)
async def search_knowledge_base(run: Run, query: Annotated[str, Field(max_length=2000)]) -> dict[str, object]:
    """Look up facts in the company's own documents and web pages. Cite what you use."""
    results = await run.use(KnowledgeBase).search(query, _PASSAGES)
    note = results.note or (None if results.passages else _NOTHING)
    return {
        "passages": [_cited(found) for found in results.passages],
        **({"notes": [note]} if note else {}),
    }


def _cited(found: Found) -> dict[str, object]:
    facts = {"document": found.document, "url": found.url, "heading": found.heading, "page": found.page}
    place = {} if found.heading or found.page else {"passage": found.position}
    return {**{name: fact for name, fact in facts.items() if fact}, **place, "text": found.text}
