"""The latest posts of a blog or a news source."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field

from bridle import Run, ToolError, tool
from bridle_agents.tools.brevity import clip, without_empty
from bridle_agents.tools.urls import Url, page_address
from bridle_infra.apart import PastLimit
from bridle_infra.outbound import Fetched, Outbound
from bridle_infra.web.feeds import Feed, read_feed_file
from bridle_infra.web.fetching import fetch_page
from bridle_infra.web.pages import parsed

_MOST_BYTES = 5_000_000
_MALFORMED = "The feed is malformed or over 5 MB, so entries may be missing."
_SHOWN = 20
_UNDATED = datetime.min.replace(tzinfo=UTC)


@tool(max_calls=20, fetches=("url",))
async def read_feed(
    run: Run,
    url: Annotated[Url, "A feed, or a page that names one."],
    days: Annotated[int | None, Field(ge=1, le=3650), "Only this many days back."] = None,
    search: Annotated[str | None, Field(max_length=200)] = None,
) -> dict[str, object]:
    """List the latest posts of a competitor's blog, changelog or news source, from its RSS or Atom feed."""
    page, feed = await _find(run.use(Outbound), page_address(url))
    since = datetime.now(UTC) - timedelta(days=days) if days else _UNDATED
    entries = [
        entry
        for entry in feed.entries
        if (entry.date or since) >= since
        and (search or "").casefold() in f"{entry.title} {entry.summary}".casefold()
    ]
    entries.sort(key=lambda entry: entry.date or _UNDATED, reverse=True)
    oldest = min((entry.date for entry in feed.entries if entry.date), default=None)
    return {
        "url": page.url,
        "title": clip(feed.title),
        "matching": len(entries),
        "entries": [
            without_empty(
                date=entry.date.date() if entry.date else "undated",
                title=clip(entry.title, 200),
                url=clip(entry.url, 2048),
                summary=clip(entry.summary, 200),
            )
            for entry in entries[:_SHOWN]
        ],
        **without_empty(
            feed_goes_back_to=oldest and oldest.date(),
            skipped=[_MALFORMED] if feed.malformed else None,
        ),
    }


async def _find(outbound: Outbound, url: str) -> tuple[Fetched, Feed]:
    for _ in range(2):
        page = await fetch_page(outbound, url, max_bytes=_MOST_BYTES)
        if page.status >= 300:
            raise ToolError(f"{page.url} answers {page.status}.")
        try:
            found = await parsed(read_feed_file, page)
        except PastLimit:
            raise ToolError("The feed took too much time or memory to parse.") from None
        if isinstance(found, Feed):
            return page, found
        if not (url := found):
            break
    raise ToolError(
        "That is no RSS or Atom feed, and it names none. check_page_changes can watch it instead."
    )
