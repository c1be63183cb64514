import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from tests.support.client import admin_of, eventually, onboard
from tests.support.process import Server
from tests.support.provider import Call, Say
from tests.support.wordpress import Blog
from tests.support.wordpress.fake import FakeWordPress
from tests.support.wordpress.real import real_wordpress

EMBED = '<!-- wp:html -->\n<iframe src="https://video.example/1">\n\n</iframe>\n<!-- /wp:html -->'


def paragraph(text):
    return f"<!-- wp:paragraph -->\n<p>{text}</p>\n<!-- /wp:paragraph -->"


BODY = f"{paragraph('It costs €29 a month.')}\n\n{EMBED}\n\n{paragraph('Bye.')}"


@pytest.fixture(scope="module")
def real():
    with real_wordpress() as running:
        yield running


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.real)])
def backend(request):
    return FakeWordPress() if request.param == "fake" else request.getfixturevalue("real")


@pytest.fixture
async def blog(tenant, site, backend):
    blog = Blog(site, backend)
    await tenant.put("/v1/connections/blog", blog.connection())
    return blog


@pytest.fixture
def title():
    """The real blog keeps every test's posts."""
    return f"Shoes {uuid4().hex[:8]}"


@pytest.fixture
def ask(tenant, provider):
    async def ask(tool, times=1, **arguments):
        provider.script(Call(*[(f"{tool}_wordpress_post", arguments)] * times), Say("Done."))
        return await tenant.run("content")

    return ask


async def result_of(tenant, run):
    text = [text for role, text in await tenant.messages(run) if role == "tool"][-1]
    return json.loads(text) if text.startswith("{") else text


async def approve(tenant, run):
    await tenant.decide(run["approvals"][0])
    return await tenant.wait(run)


def statuses(run):
    return [effect["status"] for effect in run["effects"]]


async def copies(blog, title):
    return await blog.by_hand("posts", status="draft,publish", search=title)


async def test_a_draft_needs_no_approval_and_publishing_it_does(tenant, use, ask, blog, title):
    assert (await tenant.post("/v1/connections/blog/test"))["ok"]
    markdown = "# Fit\n\nTry [these](https://acme.example/?a=1&b=2) 👟<script>x()</script> [gallery]\n\n- one"
    draft = await result_of(
        tenant, await ask("draft", title=f"{title} <b> & Q", markdown=markdown, slug="fit")
    )
    assert draft["status"] == "draft"
    run = await ask("publish", post_id=draft["post_id"])
    preview = run["approvals"][0]["preview"]
    assert preview["summary"].startswith(f"Publish “{title} <b> & Q” now, at http")
    assert preview["summary"].endswith("/fit/")
    assert preview["details"]["diff"] == [
        f"{{+Title: {title} <b> & Q+}}",
        "{+<h2>Fit</h2>+}",
        '{+<p>Try <a href="https://acme.example/?a=1&amp;b=2">these</a> 👟 &#091;gallery&#093;</p>+}',
        "{+<ul>\n<li>one</li>\n</ul>+}",
    ]
    assert len(blog.writes) == 1
    assert statuses(await approve(tenant, run)) == ["done"]
    [post] = (await use("list_wordpress_posts", search=title, status="publish"))["posts"]
    assert (post["id"], post["title"]) == (draft["post_id"], f"{title} <b> & Q")
    assert "already published" in await result_of(tenant, await ask("publish", post_id=post["id"]))


async def test_only_a_plain_unchanged_draft_is_overwritten(tenant, ask, blog, title):
    first = await result_of(tenant, await ask("draft", title=title, markdown="One."))

    async def overwrite(seen, text):
        known = {"post_id": first["post_id"], "version": seen["version"]}
        return await result_of(tenant, await ask("draft", title=title, markdown=text, **known))

    second = await overwrite(first, "Two.")
    assert (second["post_id"], "status" in blog.writes[-1]) == (first["post_id"], False)
    assert "keep their edits" in await overwrite(first, "Three.")
    await blog.by_hand(f"posts/{first['post_id']}", {"content": BODY})
    read = await tenant.post("/v1/tools/read_wordpress_post", {"post_id": first["post_id"]})
    assert "would lose the draft's html, iframe" in await overwrite(read["result"], "Three.")
    await blog.by_hand(f"posts/{first['post_id']}", {"status": "publish"})
    assert "no draft" in await overwrite(second, "Three.")
    assert "already has this title" in await result_of(
        tenant, await ask("draft", title=title, markdown="Four.")
    )
    assert len(blog.writes) == 2


async def test_an_update_shows_its_diff_and_is_asked_again_if_the_post_changed(tenant, use, ask, blog, title):
    post = await blog.by_hand("posts", {"title": title, "content": BODY, "status": "publish"})
    price, *_ = (await use("read_wordpress_post", post_id=post["id"]))["blocks"]
    run = await ask(
        "update", post_id=post["id"], edits=[{"block": price, "markdown": "It costs €39 a month."}]
    )
    assert run["approvals"][0]["preview"]["details"]["diff"] == ["<p>It costs [-€29-]{+€39+} a month.</p>"]
    theirs = f"{paragraph('New intro.')}\n\n{BODY}"
    await blog.by_hand(f"posts/{post['id']}", {"content": theirs})

    run = await approve(tenant, run)
    assert "changed in WordPress" in run["approvals"][0]["preview"]["warnings"][0]
    assert blog.writes == []

    assert statuses(await approve(tenant, run)) == ["done"]
    after = await blog.by_hand(f"posts/{post['id']}")
    assert (after["content"]["raw"], after["status"]) == (theirs.replace("€29", "€39"), "publish")


async def test_the_approver_is_warned_of_what_would_be_lost(tenant, use, ask, blog, title):
    post = await blog.by_hand("posts", {"title": title}, user="author")
    await blog.by_hand(f"posts/{post['id']}", {"content": BODY})
    await tenant.put("/v1/connections/blog", blog.connection("author"))
    _, embed, _ = (await use("read_wordpress_post", post_id=post["id"]))["blocks"]
    run = await ask("update", post_id=post["id"], edits=[{"block": embed, "markdown": "[TODO]"}])
    assert run["approvals"][0]["preview"]["warnings"] == [
        "This removes the post's html, iframe.",
        "The text still holds a placeholder: TODO.",
    ]
    preview = await tenant.post(
        f"/v1/approvals/{run['approvals'][0]['id']}/preview",
        {"arguments": {"post_id": post["id"], "title": "New"}},
    )
    assert "will strip" in json.dumps(preview)


async def test_scheduling_uses_the_brands_zone_and_now_means_now(tenant, ask, blog, title):
    await tenant.put("/v1/brand", {"time_zone": "Asia/Kolkata"})
    page = await blog.by_hand("pages", {"title": title, "content": "Hi"})
    day = (datetime.now(UTC) + timedelta(days=9)).date()
    run = await approve(
        tenant, await ask("publish", post_id=page["id"], type="page", publish_at=f"{day}T09:00")
    )
    assert (await result_of(tenant, run))["publish_at"] == f"{day}T03:30:00Z"
    run = await approve(tenant, await ask("publish", post_id=page["id"], type="page"))
    assert (await result_of(tenant, run))["status"] == "publish"
    assert "has that id" in await result_of(tenant, await ask("publish", post_id=page["id"]))


async def test_a_post_is_not_scheduled_for_an_hour_that_nobody_chose(tenant, ask, blog, title):
    await tenant.put("/v1/brand", {"time_zone": "Europe/Berlin"})
    post = await blog.by_hand("posts", {"title": title, "content": "Hi"})
    for time, cause in {"2031-03-04": "a date and a time", "2031-03-30T02:30": "clocks go forward"}.items():
        assert cause in await result_of(tenant, await ask("publish", post_id=post["id"], publish_at=time))


async def test_a_lost_reply_is_read_back_and_nothing_is_sent_twice(tenant, ask, blog, title):
    await tenant.put("/v1/connections/blog", blog.connection("author"))
    blog.faults = ["lose reply"] * 3
    run = await ask(
        "draft", times=2, title=f"{title} & it's [new]", markdown='A "b"  \nc & [d]\n\n---\n\n1. e'
    )
    [post] = await copies(blog, title)
    assert (await result_of(tenant, run))["post_id"] == post["id"]
    assert statuses(await approve(tenant, await ask("publish", post_id=post["id"]))) == ["done"]
    assert statuses(await approve(tenant, await ask("update", post_id=post["id"], title="A & b"))) == ["done"]
    assert len(blog.writes) == 3


async def test_a_draft_in_doubt_is_not_made_again_until_a_person_says(tenant, ask, blog, title):
    blog.faults = ["lose request"]
    assert "outcome_unknown" in await result_of(tenant, await ask("draft", title=title, markdown="Hi."))
    assert "may still arrive" in await result_of(tenant, await ask("draft", title=title, markdown="Hi."))
    assert len(blog.writes) == 1
    [doubt] = await tenant.list("/v1/effects", status="outcome_unknown")
    await tenant.post(f"/v1/effects/{doubt['id']}/resolution", {"status": "failed"})
    await ask("draft", title=title, markdown="Hi.")
    assert len(await copies(blog, title)) == 1


async def test_a_publish_that_never_arrived_is_sent_again(tenant, ask, blog, title):
    post = await blog.by_hand("posts", {"title": title})
    blog.faults = ["lose request"]
    assert statuses(await approve(tenant, await ask("publish", post_id=post["id"]))) == ["done"]
    assert [each["status"] for each in await copies(blog, title)] == ["publish"]


async def test_a_crash_during_the_write_makes_no_second_post(tmp_path, http, provider, site, title):
    blog = Blog(site, FakeWordPress())
    blog.faults = ["hang"]
    provider.script(Call(("draft_wordpress_post", {"title": title, "markdown": "Hi."})), Say("Done."))
    with Server(tmp_path, lease_seconds=2) as server:
        tenant = await onboard(admin_of(http, server), provider)
        await tenant.put("/v1/connections/blog", blog.connection())
        run = await tenant.run("content", background=True)
        await eventually(lambda: blog.writes)
        server.kill()
        server.start()
        assert statuses(await tenant.reaches(run, "completed")) == ["done"]
    assert len(blog.writes) == 1


async def test_a_revoked_password_is_explained_and_not_tried_again(tenant, use, ask, blog, site, title):
    post = await blog.by_hand("posts", {"title": title})
    run = await ask("publish", post_id=post["id"])
    await tenant.put("/v1/connections/blog", blog.connection() | {"password": "revoked revoked"})
    site.requests.clear()
    run = await approve(tenant, run)
    assert (statuses(run), len(site.requests)) == (["failed"], 1)
    assert "was revoked" in run["effects"][0]["detail"]
    assert "was revoked" in await use("list_wordpress_posts", expect=422)
    assert "was revoked" in (await tenant.post("/v1/connections/blog/test"))["error"]["message"]


async def test_a_role_that_may_not_is_refused_before_anyone_is_asked(tenant, ask, blog, title):
    await tenant.put("/v1/connections/blog", blog.connection("contributor"))
    own = await result_of(tenant, await ask("draft", title=title, markdown="Hi."))
    assert "may not publish" in await result_of(tenant, await ask("publish", post_id=own["post_id"]))
    theirs = await blog.by_hand("posts", {"title": "Theirs"})
    assert "needs a role" in await result_of(tenant, await ask("update", post_id=theirs["id"], title="Mine"))


async def test_an_authors_list_goes_on_past_the_posts_of_others(tenant, use, blog, title):
    await tenant.put("/v1/connections/blog", blog.connection("author"))
    own = {(await blog.by_hand("posts", {"title": title}, user="author"))["id"]}
    for _ in range(20):
        await blog.by_hand("posts", {"title": title})
    first = await use("list_wordpress_posts", search=title)
    last = await use("list_wordpress_posts", search=title, offset=first["next_offset"])
    assert {post["id"] for post in first["posts"] + last["posts"]} == own and "next_offset" not in last
    assert f"left {20 - len(first['posts'])} out" in first["notes"][0]
    assert "needs a role" in await use("list_wordpress_posts", type="page", expect=422)


async def test_a_password_is_never_set_to_cross_the_internet_unencrypted(tenant):
    connection = {"kind": "wordpress", "base_url": "http://blog.example", "username": "me", "password": "x"}
    assert "https://" in json.dumps(await tenant.put("/v1/connections/blog", connection, expect=422))
