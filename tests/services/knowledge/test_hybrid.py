import asyncio

from tests.support.client import MODEL_KEY, eventually
from tests.support.knowledge import DOCUMENTS, found, settled, upload
from tests.support.provider import Call

HELP = "# A\nYou are reimbursed.\n# B\nWax leather boots.\n# C\nCode XK42 ships to Canada."


async def searched(tenant, query):
    reply = await tenant.post("/v1/knowledge/search", {"query": query})
    return (
        reply["mode"],
        [passage["heading"] for passage in reply["data"]][:1],
        next(iter(reply["notes"]), None),
    )


async def setback(tenant):
    async def look():
        return (await tenant.get("/v1/knowledge"))["embedding"]["error"]

    return await eventually(look)


async def test_documents_from_before_and_after_routing_are_found_by_meaning(tenant, embeddings):
    old = await upload(tenant, "old.md", HELP)
    assert await searched(tenant, "refund") == ("full_text", [], None)

    assert (await embeddings.route_to(tenant))["embedding"] == "vectors/text-embedding-3-small"
    await settled(tenant)
    assert await searched(tenant, "refund") == ("hybrid", ["A"], None)
    assert await searched(tenant, "XK42") == ("hybrid", ["C"], None)

    await upload(tenant, "new.md", "# D\nBoots, boots.")
    await settled(tenant)
    assert await searched(tenant, "footwear") == ("hybrid", ["D"], None)
    await tenant.delete(f"{DOCUMENTS}/{old['id']}")
    assert await found(tenant, "refund", "heading") == ["D"]
    assert len([text for text in embeddings.texts if ".md" in text]) == 4


async def test_another_model_embeds_everything_again(tenant, embeddings):
    await embeddings.route_to(tenant)
    await upload(tenant, "a.md", HELP + "".join(f"\n# {n}\nFiller {n}." for n in range(400)))
    await settled(tenant)
    embeddings.dimensions = 200
    assert "no stored vector fits" in (await searched(tenant, "refund"))[2]

    await embeddings.route_to(tenant, "other")
    await settled(tenant)

    assert sum(len(call["input"]) for call in embeddings.calls if call["model"] == "other") == 403
    assert await searched(tenant, "refund") == ("hybrid", ["A"], None)


async def test_while_the_provider_fails_words_still_match_and_the_reply_says_so(tenant, embeddings):
    embeddings.refuse = lambda texts: 401
    await embeddings.route_to(tenant)
    await upload(tenant, "a.md", HELP)

    mode, best, notice = await searched(tenant, "leather")
    assert (mode, best, "refused the credentials" in notice) == ("full_text", ["B"], True)
    error = await setback(tenant)
    assert (error["code"], MODEL_KEY in error["message"] + notice) == ("provider_auth", False)

    embeddings.refuse = lambda texts: 500 if len(texts) > 1 else None
    assert "not embedded yet (1)" in (await searched(tenant, "leather"))[2]
    embeddings.refuse = None
    await embeddings.route_to(tenant)
    assert (await settled(tenant))["embedding"]["error"] is None
    assert await searched(tenant, "refund") == ("hybrid", ["A"], None)


async def test_a_refused_passage_holds_up_no_other_but_a_model_that_refuses_all_is_reported(
    tenant, embeddings
):
    embeddings.refuse = lambda texts: 400
    await embeddings.route_to(tenant)
    await upload(tenant, "a.md", HELP)
    assert (await setback(tenant))["code"] == "provider_invalid_request"

    embeddings.refuse = lambda texts: 400 if "Wax" in "".join(texts) else None
    await embeddings.route_to(tenant)
    await settled(tenant)

    assert await searched(tenant, "refund") == ("hybrid", ["A"], None)
    assert "B" in await found(tenant, "leather", "heading")


async def test_personal_data_does_not_reach_the_provider(tenant, embeddings):
    await tenant.put("/v1/policy", {"personal_data": {"email": "mask"}})
    await embeddings.route_to(tenant)
    await upload(tenant, "a.txt", "ana@example.com pays with 4111 1111 1111 1111.")
    await settled(tenant)

    assert len(await found(tenant, "Who is ana@example.com?")) == 1
    assert embeddings.texts == [
        "a.txt\n\n[REDACTED EMAIL] pays with [REDACTED CARD].",
        "Who is [REDACTED EMAIL]?",
    ]


async def test_embedding_is_billed_and_stops_at_the_budget(tenant, embeddings, provider):
    await embeddings.route_to(tenant)
    await upload(tenant, "a.md", HELP)
    await settled(tenant)
    provider.script(Call(("search_knowledge_base", {"query": "refund"})))
    run = await tenant.run("seo")
    [call] = [
        each
        for each in await tenant.list(f"/v1/runs/{run['id']}/model-calls")
        if each["purpose"] == "embedding"
    ]
    assert (call["input_tokens"], call["cost"]) == (100, "0.000002")

    await tenant.put("/v1/limits", {"tokens_per_day": run["usage"]["input_tokens"] + 800})
    assert await searched(tenant, "refund") == ("hybrid", ["A"], None)
    await upload(tenant, "b.txt", "Long words. " * 200)
    assert (await setback(tenant))["code"] == "budget_exceeded"
    assert len(embeddings.calls) == 3

    await tenant.put("/v1/limits", {"cost_per_day": "1"})
    assert (await settled(tenant))["embedding"]["error"] is None


async def test_routing_refuses_a_provider_with_no_embedding_models(tenant):
    await tenant.put("/v1/providers/claude", {"kind": "anthropic", "api_key": MODEL_KEY})

    problem = await tenant.put("/v1/routing", {"default": ["main/a"], "embedding": "claude/b"}, expect=422)

    assert "Anthropic has no embedding models" in problem["detail"]


async def test_pgvector_is_used_where_it_is_there_and_gives_the_same_order(cluster, clients, embeddings):
    server, tenant, embeddings.dimensions = cluster[0], clients[0], 256
    await embeddings.route_to(tenant)
    await upload(tenant, "a.md", HELP + "".join(f"\n# {n}\nFiller {n}." for n in range(400)))
    await settled(tenant)
    with_it = await found(tenant, "refund footwear", "heading")
    assert sorted(with_it[:2]) == ["A", "B"]

    try:
        # A search that fails without pgvector's inner product is one that uses it.
        await server.sql(
            "CREATE OR REPLACE FUNCTION vector_negative_inner_product(vector, vector) RETURNS float8 "
            "LANGUAGE sql AS 'SELECT 1 / (random() * 0)'"
        )
        await tenant.post("/v1/knowledge/search", {"query": "refund"}, expect=500)
        await server.sql("DROP EXTENSION vector")
        assert await found(tenant, "refund footwear", "heading") == with_it
    finally:
        await server.sql("CREATE EXTENSION IF NOT EXISTS vector")


async def test_two_nodes_embed_each_passage_once(clients, embeddings):
    await embeddings.route_to(clients[0])
    documents = ["".join(f"# {n}\n{name} {n}.\n" for n in range(100)) for name in ("Oak", "Elm")]

    await asyncio.gather(*map(upload, clients, ("a.md", "b.md"), documents))
    await settled(clients[1])

    assert len(embeddings.texts) == len(set(embeddings.texts)) == 200
