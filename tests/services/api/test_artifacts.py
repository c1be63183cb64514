import csv
import io

import pytest

from tests.support.client import onboard
from tests.support.provider import Call


def saving(name, content):
    return Call(("save_artifact", {"name": name, "content": content}))


async def download(tenant, artifact):
    return await tenant.request("GET", f"/v1/artifacts/{artifact['id']}/content")


async def test_a_draft_is_versioned_linked_from_its_run_and_kept_from_other_tenants(admin, tenant, provider):
    provider.script(saving("Café plan.md", "One"), "Saved.", *[saving("Café plan.md", "Two")] * 2)
    first = await tenant.run("creative")
    second = await tenant.run("creative", thread_id=first["thread_id"])

    [one], [two] = first["artifacts"], second["artifacts"]
    assert (one["version"], two["version"]) == (1, 2)
    assert await tenant.list("/v1/artifacts", thread_id=first["thread_id"]) == [two, one]
    assert [(await download(tenant, each)).text for each in (one, two)] == ["One", "Two"]
    stranger = await onboard(admin)
    assert (await download(stranger, one)).status_code == 404
    await stranger.post("/v1/tools/read_artifact", {"artifact_id": one["id"]}, expect=422)
    await stranger.delete(f"/v1/artifacts/{one['id']}", expect=404)
    await tenant.delete(f"/v1/artifacts/{one['id']}")
    assert await tenant.list("/v1/artifacts") == [two]


async def test_what_a_model_wrote_runs_in_neither_a_browser_nor_a_spreadsheet(tenant, provider):
    table = 'term,change\n=1+1,-2.50\n"@SUM(A1), twice",-1+2\n'
    provider.script(saving("page.html", "<script>alert(1)</script>"), saving("terms.csv", table))

    page, terms = [await download(tenant, each) for each in (await tenant.run("creative"))["artifacts"]]

    assert page.headers["content-disposition"].startswith("attachment")
    assert page.headers["content-security-policy"].startswith("sandbox")
    assert list(csv.reader(io.StringIO(terms.content.decode("utf-8-sig")))) == [
        ["term", "change"],
        ["'=1+1", "-2.50"],
        ["'@SUM(A1), twice", "'-1+2"],
    ]


@pytest.mark.parametrize("name", ["../up.md", "run.exe", "a\r\nb.txt", ".md"])
async def test_only_a_plain_name_is_taken(tenant, name):
    problem = await tenant.post("/v1/tools/save_artifact", {"name": name, "content": "x"}, expect=422)

    assert "plain file name" in problem["detail"]


async def test_a_long_one_is_read_in_parts(tenant):
    text = "é" * 20_000 + "end"
    saved = (await tenant.post("/v1/tools/save_artifact", {"name": "a.txt", "content": text}))["result"]

    parts = [
        (await tenant.post("/v1/tools/read_artifact", {"artifact_id": saved["artifact_id"], "offset": at}))
        for at in (0, 20_000)
    ]

    assert [each["result"] for each in parts] == [text[:-3] + "\n[Read on with offset=20000.]", "end"]


async def test_a_tenant_that_is_full_saves_no_more_until_it_deletes_some(server, admin, tenant):
    async def save(client, name, **options):
        return await client.post("/v1/tools/save_artifact", {"name": name, "content": "x"}, **options)

    for number in range(25):
        await save(tenant, f"{number}.txt")
    await server.sql("UPDATE artifacts SET size = $1 WHERE tenant_id = $2", (2 << 30) - 1, tenant.id)
    await tenant.post("/v1/tools/save_artifact", {"name": "last.txt", "content": "x" * 25})

    assert "50 GiB in all" in (await save(tenant, "more.txt", expect=422))["detail"]
    await save(await onboard(admin), "theirs.txt")
    await tenant.delete(f"/v1/artifacts/{(await tenant.list('/v1/artifacts'))[0]['id']}")
    await save(tenant, "more.txt")
