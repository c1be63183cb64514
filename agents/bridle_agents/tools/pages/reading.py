"""Reading a live page as text."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from bridle import Run, ToolError, tool
from bridle_agents.tools.brevity import clip, sentences, without_empty
from bridle_agents.tools.urls import Url, page_address
from bridle_infra.outbound import Fetched, Outbound
from bridle_infra.web.articles import Article
from bridle_infra.web.fetching import MAX_BYTES
from bridle_infra.web.pages import fetch_article

_PART = 8000
_LINKS_SHOWN = 40


@tool(max_calls=30, fetches=("url",))
async def read_page(
    run: Run,
    url: Url,
    offset: Annotated[int, Field(ge=0, le=MAX_BYTES)] = 0,
    links: Annotated[bool, "Also list the text's links."] = False,
) -> dict[str, object]:
    """Read a web page or article: its main text with headings, without menus."""
    page, article = await fetch_article(run.use(Outbound), page_address(url))
    text = article.markdown
    if offset and offset >= len(text):
        raise ToolError(f"The text has only {len(text)} characters. Start from a lower offset.")
    end = offset + _PART
    if end < len(text):
        end = (text.rfind("\n", offset + _PART // 2, end) + 1) or end
    return without_empty(
        url=page.url,
        title=clip(article.title, 200),
        published=clip(article.published),
        modified=clip(article.modified),
        words=article.words,
        text=text[offset:end].strip(),
        next_offset=end if end < len(text) else None,
        links=_some_links(article.links) if links else None,
        skipped=sentences(unread_part(page, article)),
    )


def unread_part(page: Fetched, article: Article) -> str:
    if page.truncated:
        return f"All but the page's first {MAX_BYTES:,} bytes."
    return "" if article.blocks else "The HTML holds no text. Scripts may supply it, and none are run."


def _some_links(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    distinct = list(dict(links).items())
    more = {"…": f"{len(distinct) - _LINKS_SHOWN} more"} if len(distinct) > _LINKS_SHOWN else {}
    return {url: clip(anchor) for url, anchor in distinct[:_LINKS_SHOWN]} | more
