import asyncio
import json

import pytest

from bridle_infra.connectors.mail_events import confirmation_url, confirms, read_events
from bridle_infra.outbound import Outbound
from tests.support.campaigns import everything, propose, send, told, upload
from tests.support.client import eventually
from tests.support.hook import Hook
from tests.support.provider import Call, Say

ANN, BOB, CY = TO = ["ann@example.com", "bob@example.com", "cy@example.com"]
MAILCHIMP = """\
"Email Address","First Name",MEMBER_RATING,OPTIN_IP,UNSUB_TIME,CLEAN_TIME,TAGS
 Ann@Example.com ,Ann,2,192.0.2.1,"2026-06-03 08:15:00",,
bob@example.com,Bob,1,,,"2026-09-20 21:01:00",
cy@example.com,Cy,3,,,,vip
CY@example.com,Cyril,3,,,,
di@example.com,,3,,,,
ed@example..com,Ed,3,,,,
"""


def here(server, url):
    return url.replace("https://bridle.example", server.url)


async def suppressed(tenant):
    return {each["address"]: each["reason"] for each in await tenant.list("/v1/suppressions")}


@pytest.mark.parametrize("path", ["/v1/audiences", "/v1/datasets"])
async def test_an_export_s_opt_outs_are_suppressed_by_either_route(tenant, provider, mailbox, path):
    await upload(tenant, MAILCHIMP, path)
    assert await suppressed(tenant) == {ANN: "unsubscribed", BOB: "bounced"}
    await send(tenant, provider, to=TO)
    assert mailbox.recipients == [CY]


@pytest.mark.parametrize(
    ("content", "form", "expected"),
    [
        (MAILCHIMP, {"kind": "table"}, {ANN: "unsubscribed", BOB: "bounced"}),
        (f"Email,Campaign,Unsubscribed,Bounced\n{ANN},A,yes,no\n{BOB},A,no,yes\n", {}, {ANN: "unsubscribed"}),
        (f"Email,Campaign,Status\n{ANN},A,opened\n{BOB},A,Unsubscribed\n", {}, {BOB: "unsubscribed"}),
    ],
)
async def test_opt_outs_hold_in_a_file_that_is_kept_as_a_plain_table(tenant, content, form, expected):
    dataset = await tenant.post("/v1/datasets", files={"file": ("a.csv", content)}, data=form, expect=201)
    assert (dataset["kind"], await suppressed(tenant)) == ("table", expected)
    assert f"now suppressed: {len(expected)}." in str(dataset)


@pytest.mark.parametrize("path", ["/unsubscribe", "/mail-events"])
@pytest.mark.parametrize("rest", ["{id}", "{id}?token=%C3%A9%FF", "{id}?token=A", "nobody?token=A"])
async def test_a_damaged_link_is_not_found(server, tenant, path, rest):
    await tenant.post("/v1/suppressions/webhook")
    reply = await tenant.http.post(f"{server.url}{path}/{rest.format(id=tenant.id)}", json={})
    assert reply.status_code == 404


async def test_an_upload_says_what_became_of_every_row(tenant):
    audience = await upload(tenant, MAILCHIMP.replace(",", ";").encode("utf-16"))
    figures = {name: audience[name] for name in ("size", "suppressed", "repeats", "fields")}
    assert figures == {"size": 4, "suppressed": 2, "repeats": 1, "fields": ["first_name", "tags"]}
    assert audience["invalid"] + audience["rows_set_aside"] == 1
    path = f"/v1/audiences/{audience['id']}"
    members = await everything(tenant, f"{path}/members", limit=3)
    assert sorted(each["address"] for each in members if not each["suppressed"]) == [CY, "di@example.com"]
    await tenant.delete(path)
    await tenant.get(path, expect=404)


@pytest.mark.parametrize("content", ["", "Name,City\nAnn,Oslo\n", "Email\nnobody@\n"])
async def test_a_file_with_no_address_stores_nothing(tenant, content):
    await upload(tenant, content, expect=422)
    assert await tenant.list("/v1/audiences") == []


async def test_an_agent_s_condition_picks_rows_and_cannot_add_one(tenant, provider):
    dataset = await upload(tenant, MAILCHIMP, "/v1/datasets")
    where = "tags = 'vip') UNION SELECT ('planted@example.com'"
    provider.script(
        Call(("create_audience", {"name": "VIPs", "source": dataset["id"], "where": where})), Say(".")
    )
    assert json.loads(await told(tenant, await tenant.run("email")))["size"] == 1
    [audience] = (await tenant.post("/v1/tools/list_audiences", {"search": "vip"}))["result"]["audiences"]
    assert [each["address"] for each in await tenant.list(f"/v1/audiences/{audience['id']}/members")] == [CY]


async def test_an_agent_s_condition_reads_no_more_than_a_query_may(tenant, provider):
    dataset = await upload(tenant, MAILCHIMP, "/v1/datasets")
    where = "EXISTS (FROM duckdb_settings())"
    provider.script(
        Call(("create_audience", {"name": "All", "source": dataset["id"], "where": where})), Say(".")
    )
    assert "reads datasets only" in await told(tenant, await tenant.run("email"))
    assert await tenant.list("/v1/audiences") == []


async def test_one_click_unsubscribes_and_a_look_does_not(server, admin, http, tenant, provider, mailbox):
    await send(tenant, provider, to=[ANN, BOB])
    mail = mailbox.mails[0]
    assert mail.message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert mail.unsubscribe_url in mail.text and mail.unsubscribe_url in mail.html
    url = here(server, mail.unsubscribe_url)
    assert ANN in (await http.get(url)).text
    for forged in (url[:-2], url.replace("token=", "token=A"), url.replace(tenant.id, "ten_0"), f"{url}é"):
        assert (await http.post(forged)).status_code == 404
    assert await suppressed(tenant) == {}

    await admin.patch(f"/v1/tenants/{tenant.id}", {"suspended": True})
    for _ in range(2):
        assert (await http.post(url, files={"List-Unsubscribe": (None, "One-Click")})).status_code == 200
    await admin.patch(f"/v1/tenants/{tenant.id}", {"suspended": False})
    assert await suppressed(tenant) == {ANN: "unsubscribed"}
    assert url.partition("token=")[2] not in server.log_path.read_text()
    health = (await tenant.post("/v1/tools/check_sending_health"))["result"]
    assert (health["sent"], health["unsubscribed_percent"]) == (2, 50)


async def test_someone_whose_address_was_erased_stays_suppressed(server, tenant, provider, mailbox):
    await tenant.post("/v1/suppressions", {"addresses": [ANN], "reason": "unsubscribed"})
    await server.sql("UPDATE suppressions SET address = NULL WHERE tenant_id = $1", tenant.id)
    await send(tenant, provider, to=[ANN.upper(), BOB])
    assert (mailbox.recipients, await suppressed(tenant)) == ([BOB], {None: "unsubscribed"})


async def test_the_stronger_reason_stands_and_only_an_owner_lifts_it(tenant):
    member = await tenant.with_role("member")
    for reason, added in (("bounced", 1), ("complained", 0), ("manual", 0)):
        reply = await member.post("/v1/suppressions", {"addresses": [ANN, "nobody"], "reason": reason})
        [refused] = reply.pop("invalid_addresses")
        assert (reply, refused["text"]) == ({"added": added, "invalid": 1}, "nobody")
    [entry] = await member.list("/v1/suppressions", address=ANN.upper(), reason="complained")
    await member.delete(f"/v1/suppressions/{entry['id']}", expect=403)
    await tenant.delete(f"/v1/suppressions/{entry['id']}")
    assert await suppressed(tenant) == {}


def ses(kind, **details):
    return {"Type": "Notification", "Message": json.dumps({"notificationType": kind.title(), kind: details})}


def mailgun(event, to, **details):
    return {"signature": {}, "event-data": {"event": event, "recipient": to, **details}}


REPORTS = {
    "SES": [
        ses("bounce", bounceType="Permanent", bouncedRecipients=[{"emailAddress": f"Ann <{ANN}>"}]),
        ses("complaint", complainedRecipients=[{"emailAddress": BOB}]),
        ses("bounce", bounceType="Transient", bouncedRecipients=[{"emailAddress": CY}]),
    ],
    "Mailgun": [
        mailgun("failed", ANN, severity="permanent", reason="bounce"),
        mailgun("complained", BOB),
        mailgun("failed", CY, severity="permanent", reason="espblock"),
    ],
    "Postmark": [
        {"RecordType": "Bounce", "Type": "HardBounce", "Email": ANN},
        {"RecordType": "SpamComplaint", "Type": "SpamComplaint", "Email": BOB},
        {"RecordType": "Bounce", "Type": "SoftBounce", "Email": CY},
    ],
    "SendGrid": [
        [{"event": "bounce", "type": "bounce", "email": ANN}, {"event": "spamreport", "email": BOB}],
        [{"event": "bounce", "type": "blocked", "email": CY}, {"event": "open", "email": CY}, None],
    ],
    "SendGrid's own lists": [
        [
            {"event": "dropped", "reason": reason, "email": to}
            for reason, to in (
                ("Bounced Address", ANN),
                ("Spam Reporting Address", BOB),
                ("Spam Content", CY),
            )
        ]
    ],
}


@pytest.mark.parametrize("service", REPORTS)
async def test_a_mail_service_reports_hard_bounces_and_complaints(server, http, tenant, service):
    old, url = [here(server, (await tenant.post("/v1/suppressions/webhook"))["url"]) for _ in range(2)]
    assert (await http.post(old, json=REPORTS[service][0])).status_code == 404
    for report in REPORTS[service]:
        assert (await http.post(url, content=json.dumps(report))).status_code == 200
    assert await suppressed(tenant) == {ANN: "bounced", BOB: "complained"}


def not_delivered(subtype):
    return ses(
        "bounce", bounceType="Permanent", bounceSubType=subtype, bouncedRecipients=[{"emailAddress": ANN}]
    )


def refused(reply):
    return mailgun("failed", ANN, severity="permanent", reason="generic", **{"delivery-status": reply})


@pytest.mark.parametrize(
    ("event", "causes"),
    [
        (not_delivered("NoEmail"), ["bounced"]),
        (not_delivered("UnsubscribedRecipient"), ["unsubscribed"]),
        (not_delivered("EmailValidationSuppressed"), []),
        (refused({"code": 550, "message": "5.1.1 No such user"}), ["bounced"]),
        (refused({"enhanced-code": "5.1.1", "message": "No such user"}), ["bounced"]),
        (refused({"enhanced-code": "", "message": "5.7.1 Blocked"}), []),
        ({"event": "bounce", "type": "expired", "email": ANN}, []),
        ({"event": "dropped", "reason": "Unsubscribed Address", "email": ANN}, ["unsubscribed"]),
    ],
)
def test_only_what_tells_of_the_address_suppresses_it(event, causes):
    assert list(read_events(event)) == [(ANN, cause) for cause in causes]


async def test_a_subscription_is_confirmed_only_by_a_200():
    outbound = Outbound(["127.0.0.1"])
    async with Hook() as sns:
        sns.statuses = [403]
        answers = [await confirms(outbound, sns.url) for _ in range(2)]
    await outbound.close()
    assert answers == [False, True]


def test_a_subscription_is_confirmed_only_at_amazon_sns():
    def confirmed(host):
        return confirmation_url(
            {"Type": "SubscriptionConfirmation", "SubscribeURL": f"https://{host}/?Token=1"}
        )

    assert confirmed("sns.eu-west-1.amazonaws.com")
    assert not any(
        map(confirmed, ["sns.s3.amazonaws.com", "sns.eu-west-1.amazonaws.com.example", "localhost"])
    )


async def test_a_cancelled_campaign_can_be_finished_with_nobody_getting_two(tenant, provider, mailbox):
    audience = await upload(tenant, "Email\n" + "\n".join(TO))
    run = await propose(tenant, provider, audience_id=audience["id"])
    for address in TO:
        mailbox.drop_after_data(address)
    mailbox.hold = asyncio.Event()
    await tenant.decide(run["approvals"][0])
    await mailbox.holding.wait()
    cancelling = asyncio.create_task(tenant.post(f"/v1/runs/{run['id']}/cancel"))

    async def asked():
        return (await tenant.get(f"/v1/runs/{run['id']}"))["cancel_requested"]

    await eventually(asked)
    mailbox.hold.set()
    await cancelling
    await tenant.reaches(run, "cancelled")
    assert "2 not started" in await told(tenant, run) and len(mailbox.mails) == 1

    await tenant.run("email", thread_id=run["thread_id"])
    everyone = await propose(tenant, provider, audience_id=audience["id"])
    assert f"may repeat it: {mailbox.recipients[0]}." in everyone["approvals"][0]["preview"]["warnings"][0]
    await tenant.decide(everyone["approvals"][0], "reject")
    await tenant.wait(everyone)
    await send(tenant, provider, audience_id=audience["id"], skip_already_sent=True)
    assert sorted(mailbox.recipients) == TO


async def test_a_list_with_nobody_to_mail_is_refused_with_the_cause(tenant):
    problem = await upload(tenant, "Email,Status\na@x.example,Open\n", expect=422)

    assert "status is 'Open'" in problem["detail"]
