import csv
import io
import json

from tests.support import exports
from tests.support.exports import as_zip
from tests.support.provider import Call, Say


async def upload(tenant, content, filename="Campaign report.csv", expect=201, **fields):
    return await tenant.post("/v1/datasets", files={"file": (filename, content)}, data=fields, expect=expect)


async def use(tenant, tool, **arguments):
    return (await tenant.post(f"/v1/tools/{tool}", arguments))["result"]


async def test_an_upload_says_what_it_found_and_can_be_paged_and_deleted(tenant, server):
    dataset = await upload(tenant, exports.GOOGLE_CAMPAIGNS)

    assert {name: dataset[name] for name in ("name", "kind", "rows", "currency", "start", "end")} == {
        "name": "campaign_report",
        "kind": "google_ads",
        "rows": 3,
        "currency": "USD",
        "start": "2026-03-01",
        "end": "2026-03-31",
    }
    assert dataset["totals"] == {
        "cost": "1200.05",
        "clicks": 1300,
        "impressions": 35000,
        "conversions": "23.5",
    }
    assert {"name": "impressions", "type": "integer", "header": "Impr."} in dataset["columns"]
    assert [row["line"] for row in dataset["set_aside"]] == [7, 8, 9]
    path = f"/v1/datasets/{dataset['id']}"
    assert await tenant.get(path) == dataset
    assert await tenant.list(f"{path}/set-aside", cursor=1) == dataset["set_aside"][1:]
    first = await tenant.get(f"{path}/rows?limit=2")
    last = await tenant.get(f"{path}/rows?limit=2&cursor={first['next_cursor']}")
    assert [row["cost"] for row in first["data"] + last["data"]] == ["1100.25", "99.80", "0.00"]
    assert last["next_cursor"] is None

    await tenant.delete(path, expect=204)

    await tenant.get(path, expect=404)
    assert await server.sql("SELECT name FROM dataset_parts WHERE tenant_id = $1", tenant.id) == []


async def test_the_same_file_name_again_is_a_new_dataset(tenant):
    await upload(tenant, exports.GOOGLE_CAMPAIGNS)
    await upload(tenant, exports.GOOGLE_BY_DAY)
    await upload(tenant, exports.SHOPIFY, name="Order")

    names = [each["name"] for each in await tenant.list("/v1/datasets")]

    assert names == ["order_data", "campaign_report_2", "campaign_report"]


async def test_a_refusal_names_the_field_that_settles_it_and_stores_nothing(tenant):
    text = "Date,Visits\n01/03/2026,1\n"

    problem = await upload(tenant, text, expect=422)

    assert (problem["code"], problem["field"]) == ("ambiguous_file", "date_order")
    assert (await upload(tenant, b"", expect=422))["code"] == "empty_file"
    assert (await upload(tenant, b"%PDF-1.7", expect=415))["code"] == "unsupported_file"
    assert (await upload(tenant, text, encoding="rot13", expect=422))["code"] == "invalid_request"
    assert await tenant.list("/v1/datasets") == []
    assert (await upload(tenant, text, date_order="day_first"))["start"] == "2026-03-01"


async def test_form_fields_supply_what_a_file_does_not_state(tenant):
    text = "Campaign,Clicks,Cost\nŁódź,1,2.50\n".encode("cp1250")

    dataset = await upload(
        tenant, text, encoding="windows-1250", currency="pln", start="2026-03-01", end="2026-03-31"
    )

    assert (dataset["currency"], dataset["end"]) == ("PLN", "2026-03-31")
    assert (await tenant.list(f"/v1/datasets/{dataset['id']}/rows"))[0]["campaign"] == "Łódź"


async def test_an_agent_joins_datasets_and_gets_exact_figures_with_their_sources(tenant, provider):
    await upload(tenant, exports.GOOGLE_BY_DAY, name="ads")
    await upload(tenant, as_zip(exports.SEARCH_CONSOLE), "search.zip")
    await upload(tenant, exports.SHOPIFY, "cost.csv")
    sql = """WITH paid AS (FROM Ads) SELECT sum(cost) AS cost, sum(d.clicks) AS free
        FROM paid JOIN search.dates d USING (date)"""
    provider.script(Call(("query_dataset", {"sql": sql})), Say("Done."))

    run = await tenant.run("experiments")

    [result] = [json.loads(text) for role, text in await tenant.messages(run) if role == "tool"]
    assert (result["columns"], result["rows"]) == (["cost", "free"], [["30.30", 80]])
    assert [source["source"] for source in result["data"]] == ["ads", "search.dates"]
    assert result["data"][0] == {
        "source": "ads",
        "dates": "2026-03-01 to 2026-03-03",
        "currency": "USD",
        "rows": 4,
    }


async def test_the_tools_list_describe_and_export(tenant):
    await upload(tenant, exports.GOOGLE_BY_DAY, name="ads")

    [listed] = (await use(tenant, "list_datasets"))["datasets"]
    described = await use(tenant, "describe_dataset", source="ads")
    cut = await use(tenant, "query_dataset", sql="FROM ads", limit=1)
    saved = await use(
        tenant, "export_query", sql='SELECT date, campaign, -cost AS "=x" FROM ads', name="../a"
    )

    assert (listed["name"], listed["kind"], listed["rows"]) == ("ads", "google_ads", 4)
    assert described["columns"] == "date date, campaign text, currency text, cost money, clicks integer"
    assert described["values"]["campaign"] == ["=Lamps", "Tents"]
    assert (len(cut["rows"]), "export_query" in cut["notes"][0]) == (1, True)
    file = await tenant.request("GET", f"/v1/artifacts/{saved['artifact_id']}/content")
    rows = list(csv.reader(io.StringIO(file.content.decode("utf-8-sig"))))
    assert (rows[0], rows[-1]) == (["date", "campaign", "'=x"], ["2026-03-03", "'=Lamps", "-4.00"])
    assert (saved["name"], saved["rows"]) == ("_a.csv", 4)


async def test_a_table_is_refused_rather_than_read_with_a_wrong_name(tenant):
    text = "shop,visits\nŁukasz,1\n".encode("cp1250")

    problem = await tenant.post("/v1/datasets", files={"file": ("shops.csv", text)}, expect=422)
    assert (problem["code"], problem["field"]) == ("ambiguous_file", "encoding")
    assert "'Łukasz' in windows-1250" in problem["detail"]

    dataset = await upload(tenant, text, encoding="windows-1250")
    assert (await tenant.list(f"/v1/datasets/{dataset['id']}/rows"))[0]["shop"] == "Łukasz"
