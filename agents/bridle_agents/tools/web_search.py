"""Web search through the tenant's own connection."""

from typing import Annotated

from pydantic import Field, StringConstraints

from bridle import Run, tool
from bridle_agents.tools.brevity import clip, sentences, without_empty
from bridle_infra.connectors import Connections
from bridle_infra.connectors.web_search import Period, Query, SearchConnection
from bridle_infra.outbound import Outbound

_SHOWN = 30  # SearXNG merges its engines' pages, and what is cut here is on no later one.


@tool(max_calls=20, finds_links=True)
async def search_web(
    run: Run,
    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400)],
    past: Period | None = None,
    news: bool = False,
    locale: Annotated[str | None, Field(pattern=r"^[a-z]{2}(-[A-Z]{2})?$"), "Such as de or en-GB."] = None,
    page: Annotated[int, Field(ge=1, le=10)] = 1,
    connection: Annotated[str | None, Field(max_length=100)] = None,
) -> dict[str, object]:
    """Search the web or the news for competitors, brand mentions and sources. It is not Google's ranking."""
    _, service = run.use(Connections).choose(SearchConnection, connection)
    found = await service.search(run.use(Outbound), Query(query, page, past, news, locale))
    hits = list({hit.url: hit for hit in found.hits}.values())
    more = bool(hits) if found.more is None else found.more
    return {
        "source": service.kind,
        "results": [
            without_empty(
                title=clip(hit.title, 120),
                url=clip(hit.url, 2048),
                date=hit.date,
                snippet=clip(hit.snippet, 240 if rank < 10 else 100),
            )
            for rank, hit in enumerate(hits[:_SHOWN])
        ],
        **without_empty(next_page=page + 1 if more and page < 10 else None, notes=sentences(found.note)),
    }
