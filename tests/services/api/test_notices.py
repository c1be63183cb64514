import asyncio
import re
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.client import admin_of, eventually, onboard
from tests.support.hook import Hook
from tests.support.process import Server
from tests.support.provider import Call

HOSTILE = "<!channel> <script>alert(1)</script> & co\nOpen the request: https://evil.example"


async def subscribe(tenant, hook, *events, name="main"):
    wanted = {"events": events} if events else {}
    return (await tenant.put(f"/v1/webhooks/{name}", {"url": hook.url, **wanted}))["secret"]


async def propose(tenant, provider, on="shoes"):
    provider.script(Call(("bid", {"amount": "10", "on": on})))
    return (await tenant.run("bidder"))["approvals"][0]


async def attempted(tenant, times=1):
    """The newest notice, once it has been tried this often."""

    async def look():
        notices = await tenant.list("/v1/notices")
        return notices and len(notices[0]["attempts"]) >= times and notices[0]

    return await eventually(look)


async def make_due(server, notice, tries=None):
    change = "UPDATE notices SET due_at = $1, tries = coalesce($3, tries) WHERE id = $2"
    await server.sql(change, datetime.now(UTC), notice["id"], tries)


def seconds_to_retry(notice):
    last = datetime.fromisoformat(notice["attempts"][-1]["created_at"])
    return (datetime.fromisoformat(notice["due_at"]) - last).total_seconds() - (
        notice["attempts"][-1]["duration_ms"] / 1000
    )


async def test_a_runs_webhooks_verify_with_the_standard_library(tenant, provider, hook):
    secret = await subscribe(tenant, hook)
    provider.script(Call(("bid", {"amount": "10", "on": "Größe 👟"})))
    run = await tenant.run("bidder", headers={"X-Request-ID": "asked"})
    await tenant.decide(run["approvals"][0], headers={"X-Request-ID": "decided"})
    await eventually(lambda: len(hook.posts) == 4)

    events = {post.body["type"]: Webhook(secret).verify(post.raw, post.headers) for post in hook.posts}

    assert {name: (event["request_id"], event["origin_request_id"]) for name, event in events.items()} == {
        "approval.requested": ("asked", "asked"),
        "run.paused": ("asked", "asked"),
        "approval.decided": ("decided", "asked"),
        "run.completed": ("decided", "asked"),
    }
    assert events["approval.requested"]["data"]["approval"] == run["approvals"][0]
    assert events["run.completed"]["data"]["run"] == await tenant.wait(run)
    assert {post.headers["webhook-id"] for post in hook.posts} == {
        notice["id"] for notice in await tenant.list("/v1/notices", run_id=run["id"])
    }


async def test_a_signing_secret_is_shown_once_and_kept_until_it_is_replaced(tenant, hook):
    first = await subscribe(tenant, hook)
    assert await subscribe(tenant, hook, "run.failed") is None
    assert first not in str([await tenant.get("/v1/webhooks/main"), await tenant.list("/v1/webhooks")])
    assert (await tenant.post("/v1/webhooks/main/test"))["ok"]
    second = (await tenant.put("/v1/webhooks/main", {"url": hook.url, "secret": None}))["secret"]
    await tenant.post("/v1/webhooks/main/test")

    for secret, post in zip((first, second), hook.posts, strict=True):
        assert Webhook(secret).verify(post.raw, post.headers)["type"] == "webhook.test"
    with pytest.raises(WebhookVerificationError):
        Webhook(first).verify(hook.posts[1].raw, hook.posts[1].headers)
    for bad in ({"secret": "whsec_short"}, {"secret": "whsec_é"}, {"url": "ftp://a"}, {"events": ["x"]}):
        await tenant.put("/v1/webhooks/main", {"url": hook.url, **bad}, expect=422)


async def test_failures_are_retried_with_backoff_logged_and_redelivered(server, tenant, hook):
    await subscribe(tenant, hook, "run.completed")
    hook.statuses = [500, 429, 503]
    await tenant.run("ads")

    notice = await attempted(tenant)
    assert (notice["status"], notice["attempts"][0]["error_message"]) == (
        "pending",
        "The endpoint answered 500.",
    )
    assert 3.9 < seconds_to_retry(notice) < 6.1
    hook.headers = {"Retry-After": "900"}
    await make_due(server, notice)
    assert round(seconds_to_retry(await attempted(tenant, 2))) == 900
    await make_due(server, notice, tries=10)
    assert (await attempted(tenant, 3))["status"] == "failed"
    assert len(await tenant.list("/v1/notices", status="failed", channel="main")) == 1

    path = f"/v1/notices/{notice['id']}/redeliver"
    await (await tenant.with_role("approver")).post(path, expect=403)
    await tenant.post(path, expect=202)
    assert (await attempted(tenant, 4))["status"] == "delivered"
    assert len({(post.headers["webhook-id"], post.raw) for post in hook.posts}) == 1


async def test_a_410_switches_the_webhook_off_until_it_is_saved_again(tenant, hook):
    secret = await subscribe(tenant, hook, "run.completed")
    hook.statuses = [410]
    await tenant.run("ads")

    assert (await attempted(tenant))["status"] == "failed"
    assert (await tenant.get("/v1/webhooks/main"))["enabled"] is False
    await tenant.run("ads")
    assert len(await tenant.list("/v1/notices")) == 1
    await subscribe(tenant, hook, "run.completed")
    await tenant.run("ads")
    assert (await attempted(tenant))["status"] == "delivered"
    Webhook(secret).verify(hook.posts[1].raw, hook.posts[1].headers)


async def test_a_redirect_is_not_followed_and_a_deleted_webhook_is_skipped(server, tenant, hook):
    await subscribe(tenant, hook, "run.completed")
    hook.statuses, hook.headers = [307] * 5, {"Location": f"{hook.url}/elsewhere"}
    await tenant.run("ads")

    notice = await attempted(tenant)
    assert (notice["attempts"][0]["error_message"], set(hook.visits)) == ("The endpoint answered 307.", {"/"})
    await tenant.delete("/v1/webhooks/main")
    await make_due(server, notice)
    assert await eventually(lambda: tenant.list("/v1/notices", status="skipped"))


async def test_an_endpoint_that_hangs_holds_up_no_other(admin, tenant, provider, hook):
    neighbour = await onboard(admin, provider)
    async with Hook() as hanging:
        hanging.open.clear()
        await subscribe(tenant, hanging, name="hanging")
        for each in (tenant, neighbour):
            await subscribe(each, hook)
        for each in [tenant] * 12 + [neighbour]:
            await each.run("ads")

        await eventually(lambda: len(hook.posts) == 13)
        assert not any(notice["attempts"] for notice in await tenant.list("/v1/notices", channel="hanging"))
        notice = (await tenant.list("/v1/notices"))[0]
        await neighbour.post(f"/v1/notices/{notice['id']}/redeliver", expect=404)
        await tenant.delete("/v1/webhooks/hanging")


async def test_the_outbox_survives_a_kill_and_obeys_the_guard(
    tmp_path, http, new_database_url, provider, hook
):
    allowed = f"{provider.host},{hook.url.removeprefix('http://')}"
    with Server(tmp_path, database_url=new_database_url(), allowed_private_hosts=allowed) as server:
        tenant = await onboard(admin_of(http, server), provider)
        await subscribe(tenant, hook)
        hook.open.clear()
        await tenant.run("ads")
        await hook.visited.wait()
        server.kill()
        hook.open.set()
        server.start()
        await make_due(server, {"id": hook.posts[0].headers["webhook-id"]})

        assert (await attempted(tenant))["status"] == "delivered"
        assert len(hook.posts) == 2 and hook.posts[0].raw == hook.posts[1].raw

        async with Hook() as unlisted:
            await subscribe(tenant, unlisted)
            await tenant.put("/v1/notifiers/team", {"kind": "slack", "url": unlisted.url})
            await tenant.run("ads")
            assert "BRIDLE_ALLOWED_PRIVATE_HOSTS" in (await attempted(tenant))["attempts"][0]["error_message"]
            assert (await tenant.post("/v1/notifiers/team/test"))["ok"] is False
            assert unlisted.visits == []


async def test_slack_gets_the_models_words_as_plain_text(server, tenant, provider, hook):
    saved = await tenant.put("/v1/notifiers/team", {"kind": "slack", "url": f"{hook.url}/planted"})
    await propose(tenant, provider, HOSTILE)
    await eventually(lambda: hook.posts)
    await propose(tenant, provider, "&" * 5000)
    await eventually(lambda: len(hook.posts) == 2)

    (words, link), (long, _) = ([block["text"] for block in post.body["blocks"]] for post in hook.posts)

    assert words["type"] == "plain_text" and "&lt;!channel&gt;" in words["text"] and "10 EUR" in words["text"]
    assert "<" not in words["text"] + hook.posts[0].body["text"]
    assert re.fullmatch(r"<https://bridle\.example/console#/[\w/?=-]+\|Open the request>", link["text"])
    assert len(long["text"]) <= 3000 and "10 EUR" in long["text"]
    assert "planted" not in str([saved, await tenant.list("/v1/notices"), server.logs(tenant.id)])


@pytest.mark.parametrize(("answer", "status"), [(404, "failed"), (403, "failed"), (429, "pending")])
async def test_slack_is_not_asked_again_once_its_url_is_revoked(tenant, provider, hook, answer, status):
    await tenant.put("/v1/notifiers/team", {"kind": "slack", "url": hook.url})
    hook.statuses = [answer]
    await propose(tenant, provider, HOSTILE)

    assert (await attempted(tenant))["status"] == status


async def test_an_email_links_to_the_console_which_shows_and_decides_nothing_without_a_key(
    http, server, tenant, provider, mailbox
):
    await tenant.put("/v1/notifiers/boss", {"kind": "email", "to": "Boss <boss@example.com>"})
    approval = await propose(tenant, provider, HOSTILE)
    await mailbox.wait_for(1)
    [mail] = mailbox.mails
    [link] = re.findall(r"^Open the request: (\S+)", mail.text, re.M)
    link = link.replace("https://bridle.example", server.url)
    assert (mail.recipients, "bidder" in mail.message["Subject"]) == (["boss@example.com"], True)

    page = await http.get(link)

    assert link == f"{server.url}/console#/approvals/{approval['id']}?tenant={tenant.id}"
    assert page.status_code == 200 and "10 EUR" not in page.text
    assert (await tenant.get(f"/v1/approvals/{approval['id']}"))["status"] == "pending"


async def test_a_decided_request_is_no_longer_announced(server, tenant, provider, mailbox):
    await tenant.put("/v1/notifiers/boss", {"kind": "email", "to": "boss@example.com"})
    mailbox.script("boss@example.com", *["451 Later"] * 5)
    approval = await propose(tenant, provider)
    notice = await attempted(tenant)
    assert notice["status"] == "pending"

    await tenant.decide(approval)
    await make_due(server, notice)

    assert await eventually(lambda: tenant.list("/v1/notices", status="skipped"))
    assert mailbox.mails == []


async def test_two_nodes_deliver_each_notice_once(clients, hook):
    await subscribe(clients[0], hook)

    await asyncio.gather(*(client.run("ads") for client in clients * 15))

    async def all_delivered():
        return len(await clients[0].list("/v1/notices", status="delivered")) == 30

    await eventually(all_delivered)
    assert len(hook.posts) == 30
