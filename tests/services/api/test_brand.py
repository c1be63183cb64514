import csv
import io
from datetime import UTC, datetime

from icalendar import Calendar


async def download(tenant, artifact_id):
    return (await tenant.request("GET", f"/v1/artifacts/{artifact_id}/content")).content


async def test_a_drafted_profile_changes_nothing_until_an_owner_applies_it(tenant):
    before = await tenant.put("/v1/brand", {"sites": ["acme.example"], "banned_terms": ["cheap"]})
    member = await tenant.with_role("member")
    await member.post("/v1/tools/draft_brand_profile", {"profile": {"sites": ["other.example"]}}, expect=422)
    profile = {"voice": "Dry and brief.", "banned_terms": ["epic"]}
    drafted = (await member.post("/v1/tools/draft_brand_profile", {"profile": profile}))["result"]
    draft = await member.get(f"/v1/artifacts/{drafted['artifact_id']}/content")
    await member.patch("/v1/brand", draft, expect=403)
    assert await tenant.get("/v1/brand") == before

    await tenant.patch("/v1/brand", draft)
    assert await tenant.get("/v1/brand") == before | profile | {"banned_terms": ["cheap", "epic"]}


async def test_a_site_that_could_not_be_read_back_is_refused(tenant):
    before = await tenant.put("/v1/brand", {"sites": ["https://Bücher.example./a"]})
    assert before["sites"] == ["xn--bcher-kva.example"]

    # The last is within the limit as it is typed, and over it as it is stored.
    for site in (".", "[::1]", "a\xa0b.example", "a..example", "ü." * 900):
        await tenant.put("/v1/brand", {"sites": [site]}, expect=422)
        await tenant.patch("/v1/brand", {"sites": [site]}, expect=422)
    assert await tenant.get("/v1/brand") == before


async def test_a_calendar_keeps_the_brands_time_when_the_clocks_change(tenant):
    await tenant.put("/v1/brand", {"time_zone": "Europe/Berlin"})
    text = '=1+1; "quoted", 春\nEND:VEVENT'
    times = ["2037-03-30T09:00", "2037-03-28 09:00", "2037-10-25T01:30:00Z"]
    posts = [{"network": "x", "publish_at": at, "text": text} for at in times]
    result = (await tenant.post("/v1/tools/make_content_calendar", {"posts": posts}))["result"]
    table, events = [await download(tenant, each["artifact_id"]) for each in result["files"]]

    rows = list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))
    assert [(row["weekday"], row["time"], row["text"]) for row in rows] == [
        ("Sat", "09:00", f"'{text}"),
        ("Mon", "09:00", f"'{text}"),
        ("Sun", "02:30", f"'{text}"),
    ]
    calendar = Calendar.from_ical(events)
    assert [(event.start.astimezone(UTC), event["description"]) for event in calendar.events] == [
        (datetime(2037, *moment, tzinfo=UTC), text) for moment in [(3, 28, 8), (3, 30, 7), (10, 25, 1, 30)]
    ]
    assert [zone.tz_name for zone in calendar.timezones] == ["Europe/Berlin"]

    skipped = [{"network": "x", "publish_at": "2037-03-29T02:30", "text": "Hi"}]
    refusal = await tenant.post("/v1/tools/make_content_calendar", {"posts": skipped}, expect=422)
    assert "clocks go forward" in refusal["detail"]
