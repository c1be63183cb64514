"""What has aged in an article."""

import asyncio
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime

from bridle import Run, ToolError, tool
from bridle_agents.tools.brevity import clip, sentences, without_empty
from bridle_agents.tools.pages.reading import unread_part
from bridle_agents.tools.urls import Url, page_address
from bridle_infra.outbound import Outbound
from bridle_infra.web.addresses import page_url, site_of
from bridle_infra.web.articles import Article
from bridle_infra.web.fetching import fetch
from bridle_infra.web.pages import fetch_article
from bridle_infra.web.politeness import polite_pace

_SHOWN = 8
_LINKS_CHECKED = 40
_LINK_SECONDS = 30
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_YEAR = re.compile(r"(?<![\d$€£¥.,])(?:199|20\d)\d(?![\d%€]|[.,]\d)")
_FIGURE = re.compile(r"\d ?(?:%|percent|[€£円]|USD|EUR|million|billion)|[$€£¥] ?\d")
_TIME_BOUND = re.compile(
    r"\b(?:(?:this|last|next) (?:year|month|spring|summer|autumn|fall|winter)|coming soon|recently|upcoming|"
    r"just (?:launched|released|announced)|the latest|in beta|at the time of writing)\b",
    re.IGNORECASE,
)


@tool(timeout=90, max_calls=10, fetches=("url",))
async def check_freshness(run: Run, url: Url) -> dict[str, object]:
    """Find what an old article needs in a refresh: its age, past years, figures to recheck and dead links."""
    page, article = await fetch_article(run.use(Outbound), page_address(url))
    today = datetime.now(UTC).date()
    dated = _day(article.modified) or _day(article.published)
    links = {target: anchor for href, anchor in article.links if (target := page_url(href))}
    states = await _check_links(run.use(Outbound), list(links)[:_LINKS_CHECKED])
    faults: dict[str, list[str]] = {"broken_links": [], "moved_links": [], "unverified_links": []}
    for target, (kind, why) in states.items():
        faults.get(kind, []).append(f"{target} ({clip(links[target], 40)}): {why}")
    return without_empty(
        url=page.url,
        title=clip(article.title, 200),
        words=article.words,
        last_dated=dated or "The page states no date.",
        days_old=dated and (today - dated).days,
        **await asyncio.to_thread(_aged_text, article, today.year),
        links=len(links),
        links_checked=len(states),
        **faults,
        skipped=sentences(unread_part(page, article)),
    )


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:10])
    except ValueError:
        return None


def _aged_text(article: Article, year: int) -> dict[str, list[str]]:
    """Each sentence is listed once, under the first heading that fits."""
    headings = dict.fromkeys([article.title, *(block.text for block in article.blocks if block.level)])
    found: dict[str, list[str]] = {
        "past_years_in_headings": [clip(text, 200) for text in headings if _past_year(text, year)],
        "past_years": [],
        "time_bound_wording": [],
        "figures_to_recheck": [],
    }
    for sentence in _sentences(article):
        for name, match in (
            ("past_years", _past_year(sentence, year)),
            ("time_bound_wording", _TIME_BOUND.search(sentence)),
            ("figures_to_recheck", _FIGURE.search(sentence)),
        ):
            if match:
                found[name].append(clip(sentence[max(0, match.start() - 120) :], 200))
                break
    return {
        name: [*each[:_SHOWN], f"and {len(each) - _SHOWN} more"] if len(each) > _SHOWN else each
        for name, each in found.items()
    }


def _sentences(article: Article) -> Iterator[str]:
    for block in article.blocks:
        yield from () if block.level else _SENTENCE_END.split(block.text)


def _past_year(text: str, year: int) -> re.Match[str] | None:
    return next((match for match in _YEAR.finditer(text) if int(match[0]) < year), None)


async def _check_links(outbound: Outbound, urls: list[str]) -> dict[str, tuple[str, str]]:
    """Those that were reached in time."""
    checks = {url: asyncio.create_task(_check_link(outbound, url)) for url in urls}
    try:
        done = (await asyncio.wait(checks.values(), timeout=_LINK_SECONDS))[0] if checks else set()
        return {url: check.result() for url, check in checks.items() if check in done}
    finally:
        for check in checks.values():
            check.cancel()


async def _check_link(outbound: Outbound, url: str) -> tuple[str, str]:
    pace = polite_pace(site_of(url))
    try:
        async with pace.slots:
            await pace.wait()
            reply = await fetch(outbound, url, timeout=10, only=())
    except ToolError as error:
        return "unverified_links", error.message
    if reply.status >= 300:  # Many sites turn programs away, so only two answers prove that a page is gone.
        return "broken_links" if reply.status in (404, 410) else "unverified_links", f"answers {reply.status}"
    return ("moved_links", f"now at {reply.url}") if reply.redirects else ("", "")
