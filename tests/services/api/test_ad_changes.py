"""Changing live ad accounts, from the agent's proposal to the vendor."""

import asyncio
import json

import pytest

from tests.support.provider import Call
from tests.support.vendors.google_ads import MANAGER, GoogleAds, ads_error
from tests.support.vendors.meta import Meta, meta_error
from tests.support.vendors.vendor import Refused

CAPS = {"monthly": {"USD": "5000", "JPY": "1000000", "TWD": "100000"}}
SEARCH_AD = {
    "url": "acme.example/shoes",
    "headlines": ["Trail Shoes", "Free Returns", "Shop Acme"],
    "descriptions": ["Light shoes for long runs.", "Free returns for 30 days."],
}
LINK_AD = {
    "url": "https://acme.example/",
    "headlines": ["Trail Shoes"],
    "primary_text": "Run far.\nRun light.",
}


class Marketer:
    def __init__(self, tenant, provider):
        self.tenant, self.provider = tenant, provider

    async def ask(self, tool, **arguments):
        self.provider.script(Call((tool, arguments)))
        return await self.tenant.run("ads")

    async def told(self, run):
        return [text for role, text in await self.tenant.messages(run) if role == "tool"][-1]

    async def refused(self, tool, **arguments):
        """What the agent is told of a call that nobody was asked about."""
        run = await self.ask(tool, **arguments)
        assert (run["status"], run["approvals"]) == ("completed", [])
        return await self.told(run)

    async def approve(self, run):
        assert run["approvals"], await self.told(run)
        await self.tenant.decide(run["approvals"][0])
        return await self.tenant.wait(run)

    async def do(self, tool, **arguments):
        return await self.approve(await self.ask(tool, **arguments))

    async def held(self, currency="USD"):
        return next(
            float(each["held"])
            for each in await self.tenant.list("/v1/ad-spend")
            if each["currency"] == currency
        )


def statuses(run):
    return sorted(each["status"] for each in run["effects"])


def new_campaign(**changes):
    return {"name": "Spring", "daily_budget": 20, "currency": "USD", "countries": ["us", "UK"], **changes}


@pytest.fixture
async def we(tenant, provider):
    await tenant.put("/v1/spend-caps", CAPS)
    return Marketer(tenant, provider)


@pytest.fixture
async def google(tenant):
    async with GoogleAds() as running:
        await tenant.put("/v1/connections/google", running.ads_connection)
        yield running


@pytest.fixture
async def meta(tenant):
    async with Meta() as running:
        await tenant.put("/v1/connections/meta", running.connection(pixel_id="888"))
        yield running


async def test_a_google_campaign_is_launched_in_three_approvals(we, google):
    name = "Joe's \\ sale' OR campaign.id > 0"
    run = await we.ask(
        "create_ad_campaign", **new_campaign(name=name, keywords=["[Trail shoes]", "“boots”", "socks"])
    )
    [approval] = run["approvals"]
    assert (len(google.dry_runs), google.writes, approval["spend"]["amount"]) == (1, [], "0.00")
    assert "40.00 USD in a day and 608.00 USD in a month" in approval["spend"]["warning"]
    assert 'Google Ads account "Acme" (1112223333)' in approval["preview"]["summary"]

    made = json.loads(await we.told(await we.approve(run)))

    campaign, budget = (
        google.held["campaign"][made["campaign_id"]],
        google.held["campaignBudget"][made["budget_id"]],
    )
    assert (campaign["name"], campaign["status"], budget["explicitlyShared"]) == (name, "PAUSED", False)
    assert campaign["aiMaxSetting"] == {"enableAiMax": False}
    assert [each["keyword"]["matchType"] for each in google.held["adGroupCriterion"].values()] == [
        "EXACT",
        "PHRASE",
        "BROAD",
    ]
    assert (google.writes, len(google.held["campaignCriterion"]), await we.held()) == (google.dry_runs, 2, 0)
    assert "already exists" in await we.refused(
        "create_ad_campaign", **new_campaign(name=name, keywords=["a"])
    )

    run = await we.ask("publish_ad", ad_group=made["ad_group_id"], **SEARCH_AD)
    assert "is paused" in run["approvals"][0]["preview"]["warnings"][0]
    await we.tenant.decide(
        run["approvals"][0], "edit", arguments=run["approvals"][0]["arguments"], expect=422
    )
    await we.approve(run)
    assert "already has this ad" in await we.refused("publish_ad", ad_group=name, **SEARCH_AD)

    await we.do("set_ad_status", target=name, status="enabled")
    listed = (await we.tenant.post("/v1/tools/list_ad_campaigns", {"campaign": name}))["result"]
    assert listed["campaigns"] == [
        {"id": campaign["id"], "name": name, "status": "enabled", "daily_budget": "20.00"}
    ]
    assert ([ad["name"] for ad in listed["ads"]], listed["held_of_cap"]) == (["Trail Shoes"], "608.00")

    await we.do("set_ad_status", target=listed["ads"][0]["id"], level="ad", status="paused")
    assert [ad["status"] for ad in google.held["adGroupAd"].values()] == ["PAUSED"]


async def test_a_meta_campaign_is_enabled_only_once_it_is_whole(we, meta):
    wanted = new_campaign(goal="sales", status="enabled", end="2999-01-31", special_category="housing")
    made = json.loads(await we.told(await we.do("create_ad_campaign", **wanted)))
    await we.do(
        "publish_ad",
        ad_group="Spring",
        image_url="https://acme.example/a.png",
        descriptions=["New"],
        **LINK_AD,
    )

    campaign, ad_set, enabling, ad = meta.writes
    assert (campaign["status"], ad_set["campaign_id"], enabling) == (
        "PAUSED",
        made["campaign_id"],
        {"status": "ACTIVE"},
    )
    assert (ad_set["targeting"]["geo_locations"], ad_set["end_time"]) == (
        {"countries": ["US", "GB"]},
        "2999-01-31T23:59:59+08:00",
    )
    assert ad["creative"]["object_story_spec"]["link_data"]["message"] == LINK_AD["primary_text"]
    assert ad["creative"]["destination_spec"] == {"destination_type": "WEBSITE_AND_SHOP_OPT_OUT"}
    features = ad["creative"]["degrees_of_freedom_spec"]["creative_features_spec"]
    assert features["text_optimizations"] == features["image_templates"] == {"enroll_status": "OPT_OUT"}
    assert await we.held() == 20 * 35

    await we.do("set_ad_budget", target="Spring", amount=30, currency="USD")
    assert await we.held() == 30 * 35  # It is the same budget, now that it has its id.


@pytest.mark.parametrize(
    ("currency", "amount", "micros", "units", "months"),
    [
        ("USD", 19.99, "19990000", 1999, ["607.70", "699.65"]),
        ("JPY", 1501, "1501000000", 1501, ["45631", "52535"]),
        ("TWD", "300", "300000000", 300, ["9120.00", "10500.00"]),
    ],
)
async def test_money_is_exact(we, google, meta, currency, amount, micros, units, months):
    google.customer["currencyCode"] = meta.account["currency"] = currency
    _, budget = google.campaign("Shoes", 10)
    campaign, spends = meta.add("Campaign", name="Shoes", daily_budget=100), []

    for connection in ("google", "meta"):
        run = await we.ask(
            "set_ad_budget", target="Shoes", amount=amount, currency=currency, connection=connection
        )
        spends.append(run["approvals"][0]["spend"]["amount"])
        await we.approve(run)

    assert (budget["amountMicros"], campaign["daily_budget"], spends) == (micros, units, months)


async def test_a_currency_whose_unit_meta_does_not_publish_is_never_guessed(we, meta):
    meta.account["currency"] = "LKR"
    campaign = meta.add("Campaign", name="Shoes", daily_budget=90_000)
    said = await we.refused("set_ad_budget", target="Shoes", amount=500, currency="LKR", connection="meta")
    assert "use Ads Manager" in said and campaign["daily_budget"] == 90_000


async def test_what_cannot_be_done_as_written_is_refused_before_anyone_is_asked(we, google, meta):
    meta.account["currency"] = "TWD"
    campaign = meta.add("Campaign", name="Shoes")
    ad_set = meta.add("AdSet", name="Runners", campaign_id=campaign["id"], lifetime_budget=9000)
    foreign = meta.add("Campaign", name="Theirs", account_id="42", daily_budget=100)
    budget = {
        "target": "Runners",
        "level": "ad_group",
        "amount": 9500,
        "currency": "TWD",
        "period": "lifetime",
        "connection": "meta",
    }
    for changes, said in [
        ({"amount": 9500.5}, "steps of 1"),
        ({"currency": "USD"}, "is in TWD"),
        ({"period": "day"}, "must be lifetime"),
        ({"target": "Shoes", "level": "campaign"}, ad_set["id"]),
        ({"target": foreign["id"], "level": "campaign"}, "in this account"),
        ({"connection": None}, "google, meta"),
    ]:
        assert said in await we.refused("set_ad_budget", **budget | changes)
    google.campaign("Shoes")
    ad = {**SEARCH_AD, "ad_group": "Shoes group", "connection": "google"}
    assert "counts 31 of 30" in await we.refused("publish_ad", **ad | {"headlines": ["a", "b", "c" * 31]})
    topics = {"policyFindingDetails": {"policyTopicEntries": [{"topic": "TRADEMARKS"}]}}
    google.dry_refusal = ads_error(
        400, "policyFindingError", "POLICY_FINDING", "Disapproved.", details=topics
    )
    assert "TRADEMARKS" in await we.refused("publish_ad", **ad)
    google.customer["status"] = "CANCELED"
    assert "is canceled" in await we.refused("publish_ad", **ad)
    assert (len(google.dry_runs), google.writes, meta.writes) == (1, [], [])


async def test_without_a_cap_spending_can_only_go_down(we, google):
    await we.tenant.delete("/v1/spend-caps")
    campaign, budget = google.campaign("Shoes", 50)

    assert "PUT /v1/spend-caps" in await we.refused(
        "set_ad_budget", target="Shoes", amount=51, currency="USD"
    )
    await we.do("set_ad_budget", target="Shoes", amount=40, currency="USD")
    await we.do("set_ad_status", target="Shoes", status="paused")
    assert "PUT /v1/spend-caps" in await we.refused("set_ad_status", target="Shoes", status="enabled")
    assert (budget["amountMicros"], campaign["status"]) == ("40000000", "PAUSED")


async def test_racing_approvals_and_edits_cannot_pass_the_cap(we, google, meta):
    google.campaign("Shoes", 100, "PAUSED")
    google.campaign("Socks", 100, "PAUSED")
    meta.add("Campaign", name="Shoes", status="PAUSED", daily_budget=100_00)
    places = [("Shoes", "google"), ("Socks", "google"), ("Shoes", "meta")]
    runs = [
        await we.ask("set_ad_status", target=name, status="enabled", connection=at) for name, at in places
    ]

    runs = await asyncio.gather(*map(we.approve, runs))

    assert sorted(map(statuses, runs)) == [["done"], ["failed"], ["failed"]]
    assert all(
        "cap of 5000 USD" in each["detail"]
        for run in runs
        for each in run["effects"]
        if each["status"] == "failed"
    )
    assert len(google.writes + meta.writes) == 1 and await we.held() in (3040, 3500)

    google.campaign("Hats", 10)
    [approval] = (
        await we.ask("set_ad_budget", target="Hats", amount=11, currency="USD", connection="google")
    )["approvals"]
    edit = await we.tenant.decide(
        approval, "edit", arguments=approval["arguments"] | {"amount": 99}, expect=422
    )
    assert "cap of 5000 USD" in edit["detail"]
    await (await we.tenant.with_role("approver")).put("/v1/spend-caps", CAPS, expect=403)


async def test_enabling_and_raising_at_once_cannot_pass_the_cap_between_them(we, google):
    campaign, budget = google.campaign("Shoes", 10, "PAUSED")
    runs = [
        await we.ask("set_ad_status", target="Shoes", status="enabled"),
        await we.ask("set_ad_budget", target="Shoes", amount=1000, currency="USD"),
    ]

    await asyncio.gather(*map(we.approve, runs))

    assert (campaign["status"], budget["amountMicros"]) in (("ENABLED", "10000000"), ("PAUSED", "1000000000"))


async def test_a_budget_that_changed_at_the_vendor_is_asked_about_again(we, google):
    _, budget = google.campaign("Shoes", 50)
    run = await we.ask("set_ad_budget", target="Shoes", amount=40, currency="USD")
    budget["amountMicros"] = "5000000"

    run = await we.approve(run)

    preview = run["approvals"][0]["preview"]
    assert (google.writes, preview["details"]["before"]["amount"]) == ([], "5.00")
    assert (
        preview["warnings"][0].startswith("Asked again: The budget has changed")
        and "Raise" in preview["summary"]
    )
    assert (statuses(await we.approve(run)), budget["amountMicros"], await we.held()) == (
        ["done"],
        "40000000",
        1216,
    )


async def test_an_approval_does_not_follow_its_connection_to_another_account(we, google):
    google.campaign("Shoes", 50)
    run = await we.ask("set_ad_status", target="Shoes", status="paused")
    await we.tenant.put("/v1/connections/google", google.connection("google_ads", MANAGER))

    run = await we.approve(run)

    assert "another account" in run["approvals"][0]["preview"]["warnings"][0]
    assert google.writes == []


async def test_a_shared_budget_counts_once_and_while_any_campaign_runs(we, google):
    _, budget = google.campaign("Shoes", 100, "PAUSED")
    google.campaign("Socks", status="PAUSED", budget=budget)
    for name in ("Shoes", "Socks"):
        await we.do("set_ad_status", target=name, status="enabled")

    run = await we.ask("set_ad_status", target="Shoes", status="paused")
    assert "shared by: Shoes, Socks" in run["approvals"][0]["preview"]["warnings"][0]
    await we.approve(run)

    [counted] = (await we.tenant.list("/v1/ad-spend"))[-1]["budgets"]
    assert (counted["held"], counted["running"]) == ("3040.00", True)
    assert counted["created_at"] < run["created_at"]
    await we.tenant.delete(f"/v1/ad-spend/budgets/{counted['id']}")
    assert await we.held() == 0


async def test_enabling_a_meta_campaign_counts_each_running_ad_set(we, meta):
    id = meta.add("Campaign", name="Shoes", status="PAUSED", is_adset_budget_sharing_enabled=True)["id"]
    meta.add("AdSet", name="Daily", campaign_id=id, daily_budget=10_00)
    meta.add("AdSet", name="Lifetime", campaign_id=id, daily_budget=0, lifetime_budget=900_00)
    meta.add("AdSet", name="Off", campaign_id=id, daily_budget=1000_00, status="PAUSED")

    await we.do("set_ad_status", target="Shoes", status="enabled")

    assert await we.held() == 420 + 900
    assert "cap of 5000" in await we.refused(
        "set_ad_status", target="Off", level="ad_group", status="enabled"
    )


async def test_the_ad_that_wakes_a_budget_counts_it(we, google):
    google.campaign("Busy", 1000)
    google.campaign("Idle", 1000, with_ad=False)

    assert statuses(await we.do("publish_ad", ad_group="Busy group", **SEARCH_AD)) == ["done"]
    assert "cap of 5000" in await we.refused("publish_ad", ad_group="Idle group", **SEARCH_AD)


async def test_an_ad_that_replaces_a_disapproved_one_counts_its_budget(we, google, meta):
    google.campaign("Barred", 1000)
    [google_ad] = google.held["adGroupAd"].values()
    campaign = meta.add("Campaign", name="Barred", objective="OUTCOME_TRAFFIC", daily_budget=100_000)
    group = meta.add(
        "AdSet", name="Barred group", campaign_id=campaign["id"], optimization_goal="LINK_CLICKS"
    )
    meta_ad = meta.add("Ad", name="Old", adset_id=group["id"])
    replacements = [{"connection": "google", **SEARCH_AD}, {"connection": "meta", **LINK_AD}]
    for ad in replacements:
        assert (await we.ask("publish_ad", ad_group="Barred group", **ad))["approvals"]

    google_ad["policySummary"]["approvalStatus"] = meta_ad["effective_status"] = "DISAPPROVED"

    for ad in replacements:
        assert "cap of 5000" in await we.refused("publish_ad", ad_group="Barred group", **ad)


async def test_several_ads_for_a_new_campaign_are_each_asked_about_once(we, google, provider):
    google.campaign("Idle", 10, with_ad=False)
    provider.script(
        Call(*(("publish_ad", {**SEARCH_AD, "ad_group": "Idle group", "paths": [path]}) for path in "abc"))
    )
    run = await we.tenant.run("ads")

    await asyncio.gather(*map(we.tenant.decide, run["approvals"]))

    assert (statuses(await we.tenant.reaches(run, "completed")), await we.held()) == (["done"] * 3, 304)


async def test_any_approver_may_pause_what_only_an_owner_may_enable(we, google):
    google.campaign("Shoes", 100)
    await we.tenant.put("/v1/approval-rules", {"owner_above": {"EUR": "500"}})
    approver, ad = await we.tenant.with_role("approver"), {"target": "Shoes ad", "level": "ad"}

    await approver.decide((run := await we.ask("set_ad_status", status="paused", **ad))["approvals"][0])
    await we.tenant.wait(run)
    await approver.decide((await we.ask("set_ad_status", status="enabled", **ad))["approvals"][0], expect=403)


async def test_negative_keywords_skip_those_there_and_warn_of_what_they_block(we, google):
    campaign, _ = google.campaign("Shoes")
    [group] = google.held["adGroup"].values()
    google.add(
        "adGroupCriterion",
        adGroup=group["resourceName"],
        keyword={"text": "Free returns shoes", "matchType": "EXACT"},
    )
    google.add(
        "campaignCriterion",
        campaign=campaign["resourceName"],
        negative=True,
        keyword={"text": "Jobs", "matchType": "BROAD"},
    )
    run = await we.ask(
        "add_negative_keywords", campaign="Shoes", keywords=["-jobs", "free", "FREE ", "[shoes]"]
    )
    google.fates = ["lose_reply"]

    assert [each.partition(": ")[2] for each in run["approvals"][0]["preview"]["warnings"]] == [
        "jobs.",
        "[free returns shoes].",
    ]
    assert (statuses(await we.approve(run)), list(map(len, google.writes))) == (["done"], [2])


async def test_a_refusal_after_approval_is_explained_not_retried_and_holds_nothing(we, google):
    google.campaign("Shoes", 50, "PAUSED")
    google.fates = [ads_error(403, "authorizationError", "CUSTOMER_NOT_ENABLED", "Deactivated.")]

    run = await we.do("set_ad_status", target="Shoes", status="enabled")

    assert "account is closed" in run["effects"][0]["detail"] and "account is closed" in await we.told(run)
    assert (statuses(run), google.writes, await we.held()) == (["failed"], [], 0)


async def test_a_campaign_that_fails_part_way_says_what_exists_and_is_continued(we, meta):
    meta.fates = [None, meta_error(100, "Invalid parameter", error_user_msg="No beneficiary is set.")]

    run = await we.do("create_ad_campaign", **new_campaign(status="enabled"))

    [campaign], told = meta.all("Campaign"), await we.told(run)
    assert campaign["id"] in told and "No beneficiary" in told
    assert (statuses(run), campaign["status"], await we.held()) == (["done", "failed"], "PAUSED", 0)

    await we.do("create_ad_campaign", **new_campaign(status="enabled", countries=["US"], daily_budget=25))

    assert (meta.all("Campaign"), len(meta.all("AdSet"))) == ([campaign], 1)
    assert (campaign["status"], campaign["daily_budget"], await we.held()) == ("ACTIVE", 2500, 875)


async def test_lost_replies_are_read_back_and_throttling_is_waited_out(we, google, meta):
    meta.fates = ["lose_reply", meta_error(613, "Too many calls"), "lose_reply", "lose_reply", "lose_reply"]
    google.fates = ["lose_reply"] * 3

    for connection, campaign, ad in (("meta", {}, LINK_AD), ("google", {"keywords": ["shoes"]}, SEARCH_AD)):
        run = await we.do(
            "create_ad_campaign", **new_campaign(status="enabled", connection=connection, **campaign)
        )
        assert set(statuses(run)) == {"done"}
        group = json.loads(await we.told(run))["ad_group_id"]
        assert statuses(await we.do("publish_ad", ad_group=group, connection=connection, **ad)) == ["done"]
    assert statuses(
        await we.do("set_ad_budget", target="Spring", amount=30, currency="USD", connection="google")
    ) == ["done"]

    assert (len(meta.writes), len(google.writes), await we.held()) == (4, 3, 700 + 912)


@pytest.mark.parametrize("fate", ["lose_request", Refused(503, {})], ids=["dropped", "503"])
async def test_what_may_have_happened_stays_counted_and_warns_the_next_approver(we, google, fate):
    google.campaign("Shoes", 50, "PAUSED")
    google.fates = [fate]

    run = await we.do("set_ad_status", target="Shoes", status="enabled")

    assert (statuses(run), google.writes, await we.held()) == (["outcome_unknown"], [], 1520)
    again = await we.ask("set_ad_status", target="Shoes", status="enabled")
    assert "unknown outcome" in again["approvals"][0]["preview"]["warnings"][0]


async def test_a_crash_between_steps_creates_nothing_twice(own_server, own_tenant, provider):
    we = Marketer(own_tenant, provider)
    async with Meta() as meta:
        await own_tenant.put("/v1/spend-caps", CAPS)
        await own_tenant.put("/v1/connections/meta", meta.connection())
        run = await we.ask("create_ad_campaign", **new_campaign(status="enabled"))
        meta.fates = [reply := asyncio.Event()]
        await own_tenant.decide(run["approvals"][0])
        await meta.holding.wait()

        own_server.kill()
        reply.set()
        own_server.start()
        run = await own_tenant.wait(run)

    assert (run["status"], statuses(run), await we.held()) == ("completed", ["done"] * 3, 700)
    assert [(each["kind"], each["status"]) for each in meta.held.values()] == [
        ("Campaign", "ACTIVE"),
        ("AdSet", "ACTIVE"),
    ]
