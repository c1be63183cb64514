"""The audit of a whole site, and a closer look at one of its issues."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Annotated, get_args

from pydantic import Field

from bridle import Run, ToolError, tool
from bridle_agents.tools.brevity import sentences, without_empty
from bridle_agents.tools.findings import Severity
from bridle_agents.tools.sites.comparison import compare, only_in
from bridle_agents.tools.sites.records import CrawlRecord, IssueRecord, last_crawl, record_of
from bridle_agents.tools.urls import Url, page_address
from bridle_infra.outbound import Outbound
from bridle_infra.spreadsheet import csv_within
from bridle_infra.store.artifacts import MOST_BYTES, Artifacts
from bridle_infra.store.snapshots import Snapshots
from bridle_infra.web.crawler import Crawler
from bridle_infra.web.politeness import Politeness

_EXAMPLES = {"error": 3, "warning": 2, "notice": 0}
_ROWS_SHOWN = 25


@tool(timeout=420, max_calls=3, fetches=("url",))
async def audit_site(
    run: Run,
    url: Url,
    max_pages: Annotated[int, Field(ge=1, le=5000)] = 500,
    fast: Annotated[bool, "No pauses between requests. Only for a verified own site."] = False,
) -> dict[str, object]:
    """Crawl a whole site for SEO problems, and compare with its last crawl.

    Finds broken links, redirects, duplicates, orphan pages and sitemap, canonical and hreflang faults.
    """
    crawler = Crawler(
        run.use(Outbound),
        max_pages,
        fast=run.use(Politeness).fast_pace if fast else None,
        on_progress=lambda done, total: run.progress("Crawling", done, total),
    )
    crawl = await crawler.crawl(page_address(url))
    record = await asyncio.to_thread(record_of, crawl)
    snapshots = run.use(Snapshots)
    # A run that crawls again, as after a crash, still compares with the crawl before it.
    earlier = [
        each for each in await snapshots.history("crawl", crawl.site) if not run.id or each.run_id != run.id
    ]
    before = await snapshots.load(earlier[0], CrawlRecord) if earlier else None
    new = await asyncio.to_thread(only_in, record, before) if before else []
    content, left_out = await asyncio.to_thread(_csv, record, new)
    saved = await run.use(Artifacts).save(f"audit-{crawl.site.replace(':', '-')}.csv", "text/csv", content)
    cut = f"The CSV's last {left_out} rows, for size." if left_out else None
    result = {
        "start": record.start,
        "urls": len(record.pages),
        "indexable": len([page for page in record.pages.values() if page.indexable]),
        "statuses": Counter(str(page.status or "no reply") for page in record.pages.values()),
        "in_sitemaps": len(crawl.listed),
        "issues": await asyncio.to_thread(_summary, record.issues),
        **without_empty(skipped=sentences(*record.skipped, cut)),
        "csv": {"artifact_id": saved.id, "name": saved.name, "rows": len(record.issues) - left_out},
    }
    if before:
        changes = await asyncio.to_thread(compare, before, record, new)
        result["since_last_crawl"] = {"crawled_at": f"{earlier[0].created_at:%FT%RZ}", **changes}
    await snapshots.save("crawl", crawl.site, run.id, record)
    return result


@tool(finds_links=True)
async def list_site_issues(
    run: Run,
    url: Url,
    issue: Annotated[str, Field(max_length=40), "A name from audit_site, such as broken_page."],
    offset: Annotated[int, Field(ge=0, le=100_000)] = 0,
) -> dict[str, object]:
    """List the pages that have one SEO issue, from the site's last crawl."""
    crawled_at, crawl = await last_crawl(run, page_address(url))
    found = [each for each in crawl.issues if each.name == issue]
    if not found:
        names = ", ".join(sorted({each.name for each in crawl.issues})) or "none"
        raise ToolError(f"The last crawl found no {issue}. Its issues are: {names}.")
    more = {"next_offset": offset + _ROWS_SHOWN} if len(found) > offset + _ROWS_SHOWN else {}
    return {
        "crawled_at": f"{crawled_at:%FT%RZ}",
        "count": len(found),
        "fix": found[0].fix,
        "pages": {each.url: each.problem for each in found[offset : offset + _ROWS_SHOWN]},
        **more,
    }


def _grouped(issues: Iterable[IssueRecord]) -> list[list[IssueRecord]]:
    """The most severe first, and then the most widespread."""
    groups = defaultdict(list)
    for issue in issues:
        groups[issue.name, issue.severity].append(issue)
    return sorted(
        groups.values(), key=lambda group: (get_args(Severity).index(group[0].severity), -len(group))
    )


def _summary(issues: list[IssueRecord]) -> list[dict[str, object]]:
    """Notices are only counted, since the tenant pays for every token."""
    rows = []
    for group in _grouped(issues):
        first = group[0]
        row: dict[str, object] = {"issue": first.name, "severity": first.severity, "urls": len(group)}
        if examples := {each.url: each.problem for each in group[: _EXAMPLES[first.severity]]}:
            row |= {"fix": first.fix, "examples": examples}
        rows.append(row)
    return rows


def _csv(record: CrawlRecord, new: list[IssueRecord]) -> tuple[bytes, int]:
    """The file, and how many of the mildest rows did not fit."""
    fresh = set(new)
    rows: list[tuple[object, ...]] = []
    for each in (each for group in _grouped(record.issues) for each in group):
        links_in = record.pages[each.url].links_in if each.url in record.pages else None
        is_new = "yes" if each in fresh else ""
        rows.append((each.severity, each.name, each.url, each.problem, each.fix, links_in, is_new))
    header = ("severity", "issue", "url", "problem", "fix", "links_in", "new")
    content, kept = csv_within(MOST_BYTES, header, rows)
    return content, len(rows) - kept
