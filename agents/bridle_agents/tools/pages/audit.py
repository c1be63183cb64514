"""The audit of one live page."""

import asyncio

from bridle import Run, ToolError, tool
from bridle.text import clean
from bridle_agents.tools.brevity import clip, sentences, without_empty
from bridle_agents.tools.findings import Finding, worst_first
from bridle_agents.tools.pages.issues import check_html, check_response
from bridle_agents.tools.urls import Url, web_address
from bridle_infra.apart import PastLimit
from bridle_infra.outbound import Fetched, Outbound
from bridle_infra.web.facts import PageFacts, read_facts
from bridle_infra.web.fetching import MAX_BYTES, fetch_page
from bridle_infra.web.markup import HTML_TYPES
from bridle_infra.web.pages import parsed
from bridle_infra.web.robots import fetch_robots

_ITEMS_SHOWN = 20


@tool(max_calls=20, fetches=("url",))
async def audit_page(run: Run, url: Url) -> dict[str, object]:
    """Audit one live page for SEO: can it be indexed, and are its title, tags and structured data right?"""
    page = await fetch_page(run.use(Outbound), web_address(url).geturl())
    findings = [issue.finding for issue in check_response(page)]
    if page.status >= 300:
        return _result(page, findings, "The content, since an error page says nothing of the real one.")
    findings += await _check_robots(run.use(Outbound), page.url)
    if page.content_type not in HTML_TYPES:
        return _result(page, findings, f"The content, which is {clip(page.content_type)} and not HTML.")
    try:
        facts = await parsed(read_facts, page)
    except PastLimit:
        return _result(page, findings, "The content, which took too much time or memory to parse.")
    findings += [issue.finding for issue in check_html(facts, page)]
    skipped = f"All but the first {MAX_BYTES:,} bytes, so counts are too low." if page.truncated else None
    return _result(page, findings, skipped, **_shown(facts))


async def _check_robots(outbound: Outbound, url: str) -> list[Finding]:
    try:
        robots = await fetch_robots(outbound, url)
    except ToolError as error:
        return [Finding("warning", f"robots.txt could not be read: {error.message}", "Check that it loads.")]
    if await asyncio.to_thread(robots.allows_google, url):
        return []
    return [Finding("error", "robots.txt keeps Googlebot out.", "Allow the page there if it should rank.")]


def _result(
    page: Fetched, findings: list[Finding], skipped: str | None, **facts: object
) -> dict[str, object]:
    """Empty facts are left out: where one matters, a finding says so."""
    shown = without_empty(
        url=clip(page.url, 2048),
        status=page.status,
        redirects=[clip(url, 200) for url in page.redirects],
        x_robots_tag=clip(clean(page.headers.get("x-robots-tag", "")), 200),
        **facts,
        skipped=sentences(skipped),
    )
    return {**shown, "findings": worst_first(findings)}


def _shown(facts: PageFacts) -> dict[str, object]:
    return {
        "title": clip("".join(facts.titles[:1]), 200),
        "description": clip("".join(facts.descriptions[:1]), 400),
        "canonical": clip("".join(facts.canonicals[:1]), 200),
        "robots": clip(", ".join(facts.robots), 200),
        "lang": clip(facts.lang),
        "viewport": clip(facts.viewport),
        "headings": _first_items([f"h{level} {text}" for level, text in facts.headings]),
        "hreflang": _first_items([code for code, _ in facts.hreflang]),
        "open_graph": {name: clip(value, 200) for name, value in facts.open_graph.items()},
        "json_ld": _first_items(list(dict.fromkeys(facts.json_ld_types))),
        "images": facts.images,
        "images_without_alt": facts.images_without_alt,
        "links": facts.links,
        "words": facts.words,
    }


def _first_items(items: list[str]) -> list[str]:
    return [clip(item) for item in items[:_ITEMS_SHOWN]] + (["…"] if len(items) > _ITEMS_SHOWN else [])
