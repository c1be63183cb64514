import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from aiohttp import web

from tests.support.provider import Call, Say
from tests.support.site import page

KEY = "planted-brave-key-0123456789"


def prices(team, *more, menu="/a"):
    return page("Prices", f"<h2>Team</h2><p>Only €{team} a month</p>{''.join(more)}", menu)


async def test_a_page_is_compared_with_its_last_snapshot(tenant, use, site):
    url = site.page("/", prices(29))
    assert (await use("check_page_changes", url=url))["first_snapshot"]
    site.page("/", prices(29, "<script>nonce(7)</script>", menu="/b"))
    assert (await use("check_page_changes", url=f"{url}#top"))["changed"] is False
    for broken in ({"status": 404}, {"body": '<div id="root"></div>'}):
        await use("check_page_changes", url=site.page("/", **broken), expect=422)
    site.page("/", prices(39, "<h2>Firm</h2><p>Call us</p>"))
    changes = [
        {"under": "Team", "change": "Only [-€29-]{+€39+} a month"},
        {"under": "Team", "change": "{+## Firm+}"},
        {"under": "Firm", "change": "{+Call us+}"},
    ]
    assert (await use("check_page_changes", url=url))["changes"] == changes
    assert (await use("check_page_changes", url=url))["changed"] is False
    assert (await use("check_page_changes", url=url, days=7))["changes"] == changes
    assert len(await tenant.list("/v1/snapshots", kind="page")) == 2


async def test_a_run_that_checks_twice_sees_the_change_twice(tenant, use, provider, site):
    await use("check_page_changes", url=site.page("/", prices(29)))
    check = Call(("check_page_changes", {"url": site.page("/", prices(39))}))
    provider.script(check, check, Say("Dearer."))
    run = await tenant.run("research", f"Check {site.url()}")
    assert [json.loads(text)["changed"] for role, text in await tenant.messages(run) if role == "tool"] == [
        True
    ] * 2


async def test_many_changes_go_into_a_file(tenant, use, site):
    await use("check_page_changes", url=site.page("/", prices(29)))
    site.page("/", prices(29, *(f"<p>Line {number}</p>" for number in range(500))))
    result = await use("check_page_changes", url=site.url())
    assert (len(result["changes"]), result["all_changes"]["count"]) == (20, 500)
    file = await tenant.request("GET", f"/v1/artifacts/{result['all_changes']['artifact_id']}/content")
    assert file.text.endswith("{+Line 499+}")


async def test_a_feed_is_found_from_its_page_and_read_newest_first(use, site):
    now = datetime.now(UTC)
    items = "".join(
        f"<item><title>{title}</title><link>/{days}</link>"
        f"<pubDate>{format_datetime(now - timedelta(days))}</pubDate>"
        "<description>&lt;p&gt;One.&lt;/p&gt;&lt;p&gt;Two.&lt;script&gt;x()&lt;/script&gt;</description></item>"
        for title, days in (("Old", 30), ("Café &amp; Acme", 5), ("New", 1))
    )
    rss = f'<?xml version="1.0" encoding="windows-1252"?><rss version="2.0"><channel>{items}</channel></rss>'
    site.page("/feed", rss.encode("cp1252"), content_type="text/xml")
    url = site.page("/", page("Blog", head='<link rel="alternate" type="application/rss+xml" href="/feed">'))
    result = await use("read_feed", url=url, days=7)
    assert [each["title"] for each in result["entries"]] == ["New", "Café & Acme"]
    assert "skipped" not in result
    [entry] = (await use("read_feed", url=url, search="ACME"))["entries"]
    assert (entry["url"], entry["summary"]) == (site.url("/5"), "One. Two.")


async def test_a_cut_feed_says_so_and_a_page_is_no_feed(use, site):
    atom = '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>a &lt; b</title></entry><entry><tit'
    result = await use("read_feed", url=site.page("/atom", atom, content_type="application/atom+xml"))
    assert result["entries"][0] == {"date": "undated", "title": "a < b"}
    assert "malformed" in result["skipped"][0]
    for body in (page("Blog"), __file__, ""):
        assert "no RSS or Atom" in await use("read_feed", url=site.page("/", body), expect=422)


class Brave:
    """Refuses what Brave's API refuses. `faults` are the codes of its next replies."""

    def __init__(self, site):
        self.faults, self.queries = [], []
        for kind in ("web", "news"):
            site.route(f"/res/v1/{kind}/search", self._search)

    async def _search(self, request):
        query = dict(request.query)
        self.queries.append(query)
        known = {"q", "count", "offset", "spellcheck", "freshness", "country", "search_lang"}
        known |= {"result_filter", "text_decorations"} if "web" in request.path else set()
        valid = query.keys() <= known and int(query["offset"]) <= 9 and query.get("search_lang") != "ja"
        if request.headers["X-Subscription-Token"] != KEY:
            self.faults.append("SUBSCRIPTION_TOKEN_INVALID")
        if self.faults or not valid:
            code = self.faults.pop(0) if self.faults else "VALIDATION"
            error = {"type": "ErrorResponse", "error": {"code": code, "detail": KEY}}
            status = 429 if code.endswith("LIMITED") else 422
            return web.json_response(error, status=status, headers={"X-RateLimit-Reset": "1, 1419704"})
        hit = {"title": "Acme &amp; <strong>Co</strong>", "url": f"http://{request.host}/{query['offset']}"}
        hits = {"results": [{**hit, "description": "Shoes.", "page_age": "2026-05-01T10:00:00"}]}
        if "news" in request.path:
            return web.json_response({"type": "news", "query": {}, **hits})
        found = {} if query["q"] == "nothing" else {"web": hits}
        more = bool(found) and query["offset"] == "0"
        return web.json_response({"type": "search", "query": {"more_results_available": more}, **found})


@pytest.fixture
async def brave(tenant, site):
    await tenant.put(
        "/v1/connections/search", {"kind": "brave", "api_key": f"{KEY}\n", "base_url": site.url()}
    )
    return Brave(site)


async def test_search_says_which_connection_it_needs(use):
    assert '"brave" or "searxng"' in await use("search_web", query="acme", expect=422)


async def test_brave_is_searched_page_by_page(tenant, use, site, brave):
    assert (await tenant.post("/v1/connections/search/test"))["ok"]
    assert await use("search_web", query="a&b=c", past="week", locale="ja-JP") == {
        "source": "brave",
        "results": [{"title": "Acme & Co", "url": site.url("/0"), "date": "2026-05-01", "snippet": "Shoes."}],
        "next_page": 2,
    }
    assert {"q": "a&b=c", "freshness": "pw", "country": "JP"}.items() <= brave.queries[-1].items()
    last = await use("search_web", query="acme", page=2)
    assert (last["results"][0]["url"], "next_page" in last) == (site.url("/1"), False)
    assert len((await use("search_web", query="acme", news=True))["results"]) == 1
    assert await use("search_web", query="nothing") == {"source": "brave", "results": []}


async def test_brave_searches_all_countries_for_a_locale_whose_own_it_lacks(use, brave):
    irish, german = [await use("search_web", query="acme", locale=each) for each in ("en-IE", "de")]
    assert [(each["search_lang"], each["country"]) for each in brave.queries] == [
        ("en", "ALL"),
        ("de", "ALL"),
    ]
    assert "all countries" in irish["notes"][0] and "notes" not in german


async def test_brave_is_tried_again_only_when_it_throttles(use, brave):
    brave.faults = ["RATE_LIMITED"]
    assert (await use("search_web", query="acme"))["results"]
    for fault, cause in (
        ("QUOTA_LIMITED", "quota"),
        ("SUBSCRIPTION_TOKEN_INVALID", "API key"),
        ("OTHER", "422"),
    ):
        brave.faults, brave.queries = [fault], []
        refusal = await use("search_web", query="acme", expect=422)
        assert (cause in refusal, KEY in refusal, len(brave.queries)) == (True, False, 1)


async def test_searxng_tells_no_results_from_failed_engines(tenant, use, site):
    reply, asked = {"results": [], "unresponsive_engines": []}, []

    async def search(request):
        asked.append((request.headers["Authorization"], dict(request.query)))
        return web.json_response(reply)

    login = {"username": "me", "password": "secret"}
    await tenant.put("/v1/connections/search", {"kind": "searxng", "base_url": site.url("/search"), **login})
    site.page("/search", "Forbidden", status=403)
    assert "search.formats" in (await tenant.post("/v1/connections/search/test"))["error"]["message"]
    site.route("/search", search)
    assert (await use("search_web", query="!!g acme", page=2, past="day", news=True))["results"] == []
    params = {"q": "g acme", "format": "json", "pageno": "2", "categories": "news", "time_range": "day"}
    assert asked == [("Basic bWU6c2VjcmV0", params)]
    reply["unresponsive_engines"] = [["bing", "CAPTCHA"]]
    assert "bing: CAPTCHA" in await use("search_web", query="acme", expect=422)
    reply["results"] = [
        {"url": "https://acme.example/", "title": "Acme", "publishedDate": None},
        {"url": None},
    ]
    result = await use("search_web", query="acme")
    assert (result["results"], "bing" in result["notes"][0]) == (
        [{"title": "Acme", "url": "https://acme.example/"}],
        True,
    )
