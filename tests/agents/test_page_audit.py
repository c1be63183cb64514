import asyncio
import json
import ssl

import pytest
import trustme
from aiohttp import web

from bridle import Brand, ToolError
from bridle_infra.outbound import Outbound
from bridle_infra.web.fetching import fetch_page
from tests.support.site import Site

NO_HTTPS = "The page is served without HTTPS."
HEAD = """<title>Trail shoes | Acme</title>
<META NAME="Description" content="Shoes for  wet trails.">
<meta name="viewport" content="width=device-width">
<noscript><img src="/pixel.gif"></noscript>
<link rel="canonical" href="/">
<link rel="alternate" hreflang="en-GB" href="/"><link rel="alternate" hreflang="x-default" href="/all">
<meta property="og:title" content="T"><meta property="og:description" content="D">
<meta property="og:image" content="/i.png">
<script type="application/ld+json">
{"@context": "https://schema.org", "@graph": [{"@type": "WebPage"}]}</script>
"""
BODY = f"""<h1>Trail<br>shoes</h1><h2>Fit</h2><p>{"word " * 200}</p><p>un<b>broken</b></p>
<svg><title>Icon</title></svg><script>var not_words = 1</script><img src="line.png" alt>
<a href="/cart"><img src="cart.png" alt="Cart"></a> <a href="https://other.example" rel="nofollow">Other</a>
<a href="#top"></a><a href="mailto:a@acme.example"></a>"""


def html(head=HEAD, body=BODY):
    return f'<!doctype html><html lang="en"><head>{head}</head><body>{body}</body></html>'


def problems(result):
    return [finding["problem"] for finding in result["findings"] if finding["problem"] != NO_HTTPS]


@pytest.fixture
async def site():
    async with Site() as site:
        yield site


@pytest.fixture
async def services(site):
    outbound = Outbound([site.host])
    yield {Outbound: outbound, Brand: Brand(sites=["127.0.0.1"])}
    await outbound.close()


async def test_a_sound_page_gives_its_facts_and_no_false_alarm(use, site):
    site.page("/", html())
    result = await use("audit_page", url=site.redirect("/old", "/"))
    assert [finding["problem"] for finding in result.pop("findings")] == [NO_HTTPS]
    assert result == {
        "url": site.url(),
        "status": 200,
        "redirects": [site.url("/old")],
        "title": "Trail shoes | Acme",
        "description": "Shoes for wet trails.",
        "canonical": site.url(),
        "lang": "en",
        "viewport": "width=device-width",
        "headings": ["h1 Trail shoes", "h2 Fit"],
        "hreflang": ["en-GB", "x-default"],
        "open_graph": {"title": "T", "description": "D", "image": "/i.png"},
        "json_ld": ["WebPage"],
        "images": 2,
        "images_without_alt": 0,
        "links": {"internal": 1, "external": 1, "nofollow": 1},
        "words": 205,
    }


async def test_an_empty_page_has_findings_worst_first_each_with_a_fix(use, site):
    findings = (await use("audit_page", url=site.page("/")))["findings"]
    assert findings[0]["problem"] == "There is no title."
    assert [finding["severity"] for finding in findings] == ["error"] + ["warning"] * 4 + ["notice"] * 5
    assert all(finding["fix"] for finding in findings)


@pytest.mark.parametrize(
    ("head", "body", "problem"),
    [
        ('<meta name="robots" content="NOINDEX, follow">', "", "forbids indexing"),
        ('<meta name="googlebot" content="nofollow">', "", "forbids following"),
        ("<title>Again</title>", "", "2 titles"),
        ('<link rel="canonical" href="/other">', "", "disagree"),
        ('<link rel="canonical" href="http://[broken">', "", "disagree"),
        ("", '<link rel="canonical" href="/">', "outside <head>"),
        ('<link rel="alternate" hreflang="en-UK" href="/uk">', "", "invalid: en-UK"),
        ('<script type="application/ld+json">{"a": 1,}</script>', "", "block 2: JSON is malformed"),
        ('<script type="application/ld+json">{"@type": "Thing"}</script>', "", "block 2: no @context"),
        (
            '<script type="application/ld+json">{"@context": "https://schema.org", "@type": "JobPosting", '
            '"title": "a", "description": "a", "datePosted": "a", "hiringOrganization": "a"}</script>',
            "",
            "JobPosting: jobLocation or applicantLocationRequirements",
        ),
        (f'<script type="application/ld+json">{"[" * 5000}</script>', "", "block 2"),
        ("", '<img src="hero.png">', "without alt: 1, such as hero.png"),
        ("", "<h4>Deep</h4>", "h2 to h4"),
        ("", "<h1>Again</h1>", "2 h1"),
        ("", '<a href="JavaScript:go()">Go</a><a href="http://[">Go</a>', "cannot follow: 2"),
        ("", '<a href="/x"></a>', "without text: 1"),
    ],
    ids=lambda value: value[:30],
)
async def test_one_fault_gives_one_finding(use, site, head, body, problem):
    [found] = problems(await use("audit_page", url=site.page("/", html(HEAD + head, BODY + body))))
    assert problem in found


async def test_a_page_that_robots_txt_closes_to_google_is_flagged(use, site):
    site.page("/robots.txt", "User-agent: Googlebot\nDisallow: /")
    assert problems(await use("audit_page", url=site.page("/", html()))) == [
        "robots.txt keeps Googlebot out."
    ]


async def test_a_copy_that_names_another_canonical_is_flagged(use, site):
    [found] = problems(await use("audit_page", url=site.page("/copy", html())))
    assert f"another URL: {site.url()}" in found


@pytest.mark.parametrize(
    ("header", "blocked"),
    [
        ("none", True),
        ("googlebot: noindex", True),
        ("otherbot: noindex", False),
        ("max-image-preview:none", False),
    ],
)
async def test_the_robots_header_counts_even_where_there_is_no_html(use, site, header, blocked):
    url = site.page("/", b"%PDF", content_type="application/pdf", headers={"X-Robots-Tag": header})
    result = await use("audit_page", url=url)
    assert "application/pdf" in result["skipped"][0]
    assert result["x_robots_tag"] == header
    assert ("The X-Robots-Tag header forbids indexing." in problems(result)) is blocked


@pytest.mark.parametrize(
    ("title", "encoding", "meta", "header"),
    [
        ("Café €", "utf-8", "", ""),
        ("Café €", "utf-8-sig", "", "; charset=utf-8"),
        ("Café €", "utf-8", "", "; charset=nonsense"),
        ("Café €", "utf-16", "", ""),
        ("Café €", "cp1252", '<meta charset="utf-8">', "; charset=ISO-8859-1"),
        ("春の靴", "shift_jis", '<meta charset="Shift_JIS">', ""),
    ],
)
async def test_encodings_are_read_as_a_browser_reads_them(use, site, title, encoding, meta, header):
    content = html(meta + HEAD.replace("Trail shoes | Acme", title)).encode(encoding)
    result = await use("audit_page", url=site.page("/", content, content_type=f"text/html{header}"))
    assert (result["title"], problems(result)) == (title, [])


async def test_text_without_spaces_is_not_called_thin(use, site):
    result = await use("audit_page", url=site.page("/", html(body=f"<p>{'春の靴です。' * 40}</p>")))
    assert result["words"] == 200


async def test_an_endless_page_gives_a_short_partial_audit(use, site):
    async def endless(request):
        reply = web.StreamResponse(headers={"Content-Type": "text/html"})
        await reply.prepare(request)
        await reply.write(f"<head>{HEAD}</head>".encode())
        while not request.transport.is_closing():
            await reply.write(f"<h2>{'long ' * 200}</h2>".encode() * 50)
            await asyncio.sleep(0.001)
        return reply

    result = await use("audit_page", url=site.route("/", endless))
    assert result["title"] == "Trail shoes | Acme"
    assert "first 2,000,000 bytes" in result["skipped"][0]
    assert not any("no h1" in problem for problem in problems(result))
    assert len(json.dumps(result)) < 4000


async def test_markup_that_blows_up_the_parser_costs_only_its_own_audit(use, site):
    unclosed = "".join(f"<p><b id={number}>text</p>" for number in range(4000))
    result = await use("audit_page", url=site.page("/", unclosed))
    assert "too much time or memory" in result["skipped"][0]


async def test_a_missing_page_is_a_finding_and_is_not_retried(use, site):
    result = await use("audit_page", url=site.url("/gone"))
    assert (result["status"], problems(result)) == (404, ["The page answers 404, so it is not indexed."])
    assert site.requests == ["/gone"]


@pytest.mark.parametrize("status", [429, 503])
async def test_an_error_that_passes_is_retried(use, site, status):
    async def once(request):
        site.page("/", html())
        return web.Response(status=status)

    assert (await use("audit_page", url=site.route("/", once)))["status"] == 200


async def test_a_long_retry_after_is_not_waited_for(use, site):
    with pytest.raises(ToolError, match="answered 429"):
        await use("audit_page", url=site.page("/", status=429, headers={"Retry-After": "3600"}))
    assert site.requests == ["/"]


async def test_a_slow_page_is_a_transient_error(site, services):
    with pytest.raises(ToolError, match="did not load") as raised:
        await fetch_page(services[Outbound], site.route("/", lambda _: asyncio.sleep(1)), timeout=0.05)
    assert raised.value.transient


@pytest.mark.parametrize(
    ("to", "cause"), [("/", "in a loop"), ("mailto:a@acme.example", "not a web address")]
)
async def test_a_bad_redirect_is_named(use, site, to, cause):
    with pytest.raises(ToolError, match=cause):
        await use("audit_page", url=site.redirect("/", to))


async def test_an_unlisted_private_site_is_refused_also_behind_a_redirect(use, site):
    async with Site() as unlisted:
        for url in (unlisted.url(), site.redirect("/", unlisted.url())):
            with pytest.raises(ToolError, match="BRIDLE_ALLOWED_PRIVATE_HOSTS"):
                await use("audit_page", url=url)
        assert unlisted.requests == []


async def test_tls_faults_are_named(site):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    async with Site(tls) as untrusted:
        outbound = Outbound([site.host, untrusted.host])
        for url, cause in (
            (untrusted.url(), "certificate"),
            (f"https://{site.host}", "does not speak HTTPS"),
        ):
            with pytest.raises(ToolError, match=cause):
                await fetch_page(outbound, url)
        await outbound.close()
