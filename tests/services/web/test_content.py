from datetime import UTC, datetime, timedelta

from tests.support.site import page


def outline(title, *headings, text="Text."):
    return page(title, "".join(f"<h2>{heading}</h2><p>{text}</p>" for heading in headings))


async def test_a_long_page_is_read_in_parts_that_add_up(use, site):
    paragraphs = [f"Paragraph {number} says{' more' * 30}." for number in range(120)]
    url = site.page("/", page("Long", "".join(f"<p>{each}</p>" for each in paragraphs), "/menu"))
    parts = [await use("read_page", url=url)]
    while offset := parts[-1].get("next_offset"):
        parts.append(await use("read_page", url=url, offset=offset))
    assert len(parts) == 3
    assert "\n\n".join(part["text"] for part in parts) == "\n\n".join(["# Long", *paragraphs])
    assert "Scripts" in (await use("read_page", url=site.page("/app", '<div id="root"></div>')))["skipped"][0]


async def test_outline_gaps_join_headings_that_say_the_same(use, site):
    others = [
        site.page(
            "/1", outline("Trail shoes", "How to clean trail shoes", "Sizing", "Heel drop", "Conclusion")
        ),
        site.page(
            "/2", outline("Best trail shoes", "Cleaning your shoes", "1. Sizes", "Waterproof membranes")
        ),
        site.url("/gone"),
    ]
    ours = site.page("/ours", outline("Our trail shoes", "Which size?", text="The heel has a low drop."))
    result = await use("find_outline_gaps", others=[*others, ours], url=ours)
    assert result["missing"] == [
        {"topic": "How to clean trail shoes", "pages": 2},
        {"topic": "Waterproof membranes", "pages": 1},
    ]
    assert result["mentioned_without_a_heading"] == [{"topic": "Heel drop", "pages": 1}]
    assert (result["topics_covered"], result["skipped"]) == (1, [f"{others[2]}: The page answers 404."])
    brief = await use("find_outline_gaps", others=others)
    assert [topic["pages"] for topic in brief["topics"]] == [2, 2, 1, 1]
    assert "No other page" in await use("find_outline_gaps", others=others[2:], expect=422)


async def test_links_are_suggested_where_the_text_names_a_page_and_does_not_link_it(use, site, proof):
    text = 'Wear a wool sock. See <a href="/old-maps">trail maps</a>, our secret deals and 登山靴の手入れ.'
    pages = {
        "/shoes": page("How to choose trail shoes", text),
        "/socks": page("Wool socks", "They suit any trail shoe."),
        "/maps": page("Trail maps", 'Take <a href="/shoes">trail shoes</a>.'),
        "/ja": page("登山靴の手入れ"),
        "/deals": page("Secret deals", "Trail shoes!", head='<meta name="robots" content="noindex">'),
    }
    site.page("/", page("Home", "Entrail shoehorns.", *pages))
    site.redirect("/old-maps", "/maps")
    for path, html in pages.items():
        site.page(path, html)
    assert "Run audit_site" in await use("suggest_internal_links", url=site.url("/shoes"), expect=422)
    await use("audit_site", url=site.url(), fast=True)

    result = await use("suggest_internal_links", url=site.url("/shoes"))
    assert {each["to"]: each["anchor"] for each in result["link_out"]} == {
        site.url("/socks"): "wool sock",
        site.url("/ja"): "登山靴の手入れ",
    }
    assert result["link_in"] == [
        {"from": site.url("/socks"), "anchor": "trail shoe", "context": "They suit any trail shoe."}
    ]
    draft = "# Packing\n\nBring trail maps and [warm things](/socks), such as wool socks."
    result = await use("suggest_internal_links", url=site.url(), draft=draft)
    assert [each["to"] for each in result["link_out"]] == [site.url("/maps")]


async def test_a_refresh_lists_what_has_aged(use, site):
    today = datetime.now(UTC).date()
    dated = today - timedelta(days=400)
    links = "".join(f'<a href="/{name}">{name}</a> ' for name in ("fine", "gone", "moved", "shy"))
    body = f"""<p>In 2019 we began. A new model is coming soon! It costs $1999.
    By {today.year} all is well.</p><p>{links}</p>"""
    head = f'<script type="application/ld+json">{{"dateModified": "{dated}T08:00:00Z"}}</script>'
    site.page("/shy", status=403)
    site.redirect("/moved", site.page("/fine"))
    result = await use("check_freshness", url=site.page("/", page("Shoes of 2021", body, "/menu", head=head)))
    del result["url"], result["title"], result["words"]
    assert result == {
        "last_dated": str(dated),
        "days_old": 400,
        "past_years_in_headings": ["Shoes of 2021 | Acme", "Shoes of 2021"],
        "past_years": ["In 2019 we began."],
        "time_bound_wording": ["A new model is coming soon!"],
        "figures_to_recheck": ["It costs $1999."],
        "links": 4,
        "links_checked": 4,
        "broken_links": [f"{site.url('/gone')} (gone): answers 404"],
        "moved_links": [f"{site.url('/moved')} (moved): now at {site.url('/fine')}"],
        "unverified_links": [f"{site.url('/shy')} (shy): answers 403"],
    }
