import asyncio

import pytest

from tests.support.client import eventually
from tests.support.knowledge import DOCUMENTS, docx, found, paragraph, pdf, search, upload


async def test_an_upload_is_searchable_at_once_and_cited(tenant):
    text = (
        "# Help\n\n## Returns\n\nBoots can be returned within 30 days.\n\n## Shipping\n\nWe ship to Canada.\n"
    )
    document = await upload(tenant, "help.md", text)

    assert (document["name"], document["status"], document["format"]) == ("help.md", "ready", "markdown")
    assert await search(tenant, "How long do I have for returning a boot?") == [
        {
            "document_id": document["id"],
            "document": "help.md",
            "url": None,
            "position": 1,
            "heading": "Help > Returns",
            "page": None,
            "text": "Boots can be returned within 30 days.",
        }
    ]


async def test_each_format_is_cited_by_its_heading_or_page(tenant):
    page = "<title>Shop</title><nav>Walrus menu</nav><h1>Care</h1><p>Wax the walrus leather.</p>"
    await upload(tenant, "a.txt", "The walrus is our mascot.")
    await upload(tenant, "b.html", page)
    await upload(tenant, "c.pdf", pdf("Welcome.", "Walrus boots cost 90 €."))
    await upload(
        tenant, "d.docx", docx(paragraph("Sizes", "berschrift1"), paragraph("Walrus fits wide feet."))
    )

    assert {(p["document"], p["heading"], p["page"], p["text"]) for p in await search(tenant, "walrus")} == {
        ("a.txt", None, None, "The walrus is our mascot."),
        ("b.html", "Care", None, "Wax the walrus leather."),
        ("c.pdf", None, 2, "Walrus boots cost 90 €."),
        ("d.docx", "Sizes", None, "Walrus fits wide feet."),
    }


async def test_documents_are_listed_read_replaced_and_deleted(tenant, server):
    sections = "".join(f"# Part {number}\nOtters live in river {number}.\n" for number in range(250))
    first, second = (
        await upload(tenant, "a.md", sections),
        await upload(tenant, "b.txt", "Beavers.", name="Dams"),
    )
    one = await tenant.get(DOCUMENTS, params={"limit": 1})
    assert (one["data"], await tenant.list(DOCUMENTS, cursor=one["next_cursor"])) == ([second], [first])
    assert (second["name"], first["passages"]) == ("Dams", 250)
    some = await tenant.get(f"{DOCUMENTS}/{first['id']}/passages", params={"limit": 2, "cursor": 99})
    assert ([p["heading"] for p in some["data"]], some["next_cursor"]) == (["Part 99", "Part 100"], "101")

    replaced = await upload(tenant, "c.txt", "Badgers dig.", replacing=first)
    assert replaced == await tenant.get(f"{DOCUMENTS}/{first['id']}")
    assert (replaced["name"], replaced["created_at"]) == ("c.txt", first["created_at"])
    assert await found(tenant, "otters or badgers") == ["Badgers dig."]

    for document in (first, second):
        await tenant.delete(f"{DOCUMENTS}/{document['id']}", expect=204)
    assert await found(tenant, "badgers and beavers") == []
    await tenant.delete(f"{DOCUMENTS}/{first['id']}", expect=404)

    await left_with(0, server, tenant)
    assert "is empty" in (await tenant.post("/v1/knowledge/search", {"query": "otters"}))["notes"][0]


async def rows_of(server, tenant):
    tables = ("knowledge_documents", "knowledge_passages", "knowledge_scraps")
    return [
        row
        for name in tables
        for row in await server.sql(f"SELECT 1 FROM {name} WHERE tenant_id = $1", tenant.id)
    ]


async def left_with(rows, server, tenant):
    async def cleared():
        return len(await rows_of(server, tenant)) == rows

    await eventually(cleared)


async def test_a_bad_file_is_refused_with_its_cause_and_changes_nothing(tenant, server):
    kept = await upload(tenant, "kept.txt", "Herons wait.")
    before = await rows_of(server, tenant)

    for name, content, status, code in [
        ("empty.md", "", 422, "empty_file"),
        ("locked.pdf", pdf("Secret", locked=True), 422, "encrypted_file"),
        ("old.rtf", "{\\rtf1 Hello}", 415, "unsupported_file"),
        ("long.txt", "word " * 5_000_000, 413, "file_too_large"),
    ]:
        for target in (None, kept):
            assert (await upload(tenant, name, content, replacing=target, expect=status))["code"] == code

    assert (await rows_of(server, tenant), await found(tenant, "heron")) == (before, ["Herons wait."])


@pytest.mark.parametrize(
    "body", [None, {}, {"url": None}, {"url": 1}, {"url": "ftp://a.b"}, {"url": "a.b", "x": "1"}]
)
async def test_a_request_needs_one_file_or_one_url(tenant, body):
    assert (await tenant.post(DOCUMENTS, body, expect=422))["code"] == "invalid_request"


async def test_a_repeat_with_an_idempotency_key_adds_one_document(tenant):
    first, again = [
        await upload(tenant, "a.txt", "Once.", headers={"Idempotency-Key": "k"}) for _ in range(2)
    ]

    assert await tenant.list(DOCUMENTS) == [first] == [again]


async def test_racing_replacements_leave_one_whole_edition(tenant, server):
    def edition(name):
        return "".join(f"# {number}\nLynx {name}.\n" for number in range(120))

    document = await upload(tenant, "a.md", edition("first"))
    await asyncio.gather(
        *(upload(tenant, "a.md", edition(name), replacing=document) for name in ("x", "y", "z"))
    )

    passages = await tenant.list(f"{DOCUMENTS}/{document['id']}/passages", limit=1000)
    assert (len(passages), len({passage["text"] for passage in passages})) == (120, 1)
    await left_with(121, server, tenant)
