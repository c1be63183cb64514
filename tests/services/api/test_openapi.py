"""What the server really sends must fit the document, with no field that the document leaves out."""

import re
from contextlib import suppress

import pytest
from jsonschema import Draft202012Validator

from tests.support.client import campaign, eventually
from tests.support.provider import Call, Say

pytestmark = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)


class Document:
    def __init__(self, document):
        self.paths, self.schemas = document["paths"], document["components"]["schemas"]
        self.whole = document
        closed = {
            name: {"additionalProperties": False, **it} if "properties" in it else it
            for name, it in self.schemas.items()
        }
        self._root = {"components": {"schemas": closed}}
        self.checked = set()

    def check(self, value, schema):
        schema = {"$ref": f"#/components/schemas/{schema}"} if isinstance(schema, str) else schema
        Draft202012Validator(self._root | schema).validate(value)

    async def check_reply(self, reply):
        method, path = reply.request.method.lower(), reply.request.url.path
        [operation, *_] = [
            item[method]
            for pattern, item in self.paths.items()
            if method in item and re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path)
        ]
        declared = operation["responses"]["default" if reply.is_error else str(reply.status_code)]
        media_type = reply.headers.get("content-type", "").partition(";")[0]
        if (
            media_type.endswith("json")
            and "*/*" not in declared.get("content", {})
            and reply.status_code != 204
        ):
            await reply.aread()
            self.check(reply.json(), declared["content"][media_type]["schema"])
        elif reply.status_code != 204:
            assert {media_type, "*/*"} & set(declared["content"]), path
        self.checked.add((operation["operationId"], reply.is_success))


@pytest.fixture
async def document(http, server):
    """Every reply that `http` gets from now on is checked."""
    found = Document((await http.get(server.url + "/openapi.json")).json())
    http.event_hooks["response"].append(found.check_reply)
    return found


async def test_names_are_readable_and_every_reference_leads_somewhere(document):
    ids = [operation["operationId"] for item in document.paths.values() for operation in item.values()]
    assert (
        len(ids) == len(set(ids))
        and [name for name in ids if not re.fullmatch("[a-z]+(_[a-z]+)+", name)] == []
    )
    assert [name for name in document.schemas if not name.isalnum()] == []
    for kind, name in re.findall(r"'#/components/(\w+)/([^']+)'", str(document.whole)):
        assert name in document.whole["components"][kind]


async def test_every_list_takes_a_limit_and_a_cursor(document):
    lists = {
        path: {each.get("name") for each in item["get"].get("parameters", ())}
        for path, item in document.paths.items()
        if "get" in item and "next_cursor" in str(document.schemas.get(_reply_name(item["get"])))
    }
    assert len(lists) > 20 and [path for path, names in lists.items() if {"limit", "cursor"} - names] == []


async def test_a_name_has_one_shape_in_every_reply(document):
    shapes = {}
    for schema in document.schemas.values():
        for name, field in schema.get("properties", {}).items():
            first = field.get("anyOf", [field])[0]
            shapes.setdefault(name, set()).add(first.get("type") or first.get("$ref", "").rpartition("/")[2])
    expected = {"error": {"Failure"}, "notes": {"array"}, "warnings": {"array"}, "invalid": {"integer"}}
    assert {name: shapes[name] for name in expected} == expected and "notice" not in shapes


async def test_every_object_with_an_id_says_when_it_was_created(document):
    undated = {
        name
        for name, schema in document.schemas.items()
        if {"id", "created_at"} & set(schema.get("properties", ())) == {"id"}
    }
    of_other_protocols = {name for name in undated if name.startswith(("AgUi", "AiSdk", "Chat"))}
    references = {"OwnTenant", "Remnant", "ShownMessage", "WaitingFor", "WaitingForTime"}
    assert undated - of_other_protocols == references


def _reply_name(operation):
    return "".join(re.findall(r"#/components/schemas/(\w+)", str(operation["responses"].get("200")))[:1])


async def test_every_event_and_webhook_fits(document, tenant, provider, hook):
    await tenant.put("/v1/webhooks/crm", {"url": hook.url})
    await tenant.post("/v1/webhooks/crm/test")
    provider.script(
        Say("Half of", cut_after=1),
        Call(("send_campaign_email", campaign("a@example.com")), text="Here it is."),
    )
    async with tenant.stream_run("lab") as stream:
        events = await stream.until()
    run = events[-1]["run"]
    async with tenant.follow_thread(run) as stream:
        await tenant.post(f"/v1/threads/{run['thread_id']}/pause")
        await tenant.run("lab", "This is confidential", thread_id=run["thread_id"])
        await tenant.decide(run["approvals"][0])
        await tenant.post(f"/v1/threads/{run['thread_id']}/resume")
        await stream.until("run.completed")
    events += stream.seen
    provider.script(
        Call(("update_plan", {"steps": [{"text": "Ask", "status": "in_progress"}]})),
        Call(("ask_user", {"question": "Which?"})),
    )
    run = await tenant.run("strategy")
    await tenant.post(f"/v1/questions/{run['questions'][0]['id']}/answer", {"answer": "Both"})
    await tenant.post(f"/v1/questions/{run['questions'][0]['id']}/answer", {"answer": "No"}, expect=409)
    events += await tenant.events(run)
    provider.script(Call(("hand_off", {"agent": "email"})))
    events += await tenant.events(run := await tenant.run("boss"))
    events += await tenant.events(await tenant.post(f"/v1/threads/{run['thread_id']}/regenerate"))

    for event in events:
        document.check(event.data, "Event")
    await eventually(
        lambda: {"run.completed", "question.asked"} <= {post.body["type"] for post in hook.posts}
    )
    for post in hook.posts:
        document.check(post.body, "WebhookEvent")
    unseen = set(document.schemas["Event"]["discriminator"]["mapping"]) - {event.type for event in events}
    assert unseen == {"run.failed", "run.cancelled"}  # They have the shape of the other runs' events.


async def test_replies_and_problems_fit(document, server, tenant, admin, provider):
    saved = ("save_artifact", {"name": "notes.md", "content": "# Notes"})
    provider.script(Call(saved, ("send_campaign_email", campaign("a@example.com"))))
    run = await tenant.run("lab", metadata={"page": 1})
    [approval] = run["approvals"]
    await tenant.run("lab", thread_id=run["thread_id"], if_busy="reject", expect=409)
    await tenant.post(f"/v1/approvals/{approval['id']}/preview", {"arguments": campaign("b@example.com")})
    await tenant.decide(approval, "edit", arguments=campaign("b@example.com"))
    await tenant.decide(approval, expect=409)
    await tenant.wait(run)
    await tenant.run("lab", background=True, expect=202)
    await tenant.run("lab", "", expect=422)
    await tenant.post("/v1/tokens", {"user": "ana", "role": "member"})
    for path, name, content in [
        ("datasets", "a.csv", "Date,Campaign,Cost,Clicks\n2026-01-01,A,3.5,4\n"),
        ("audiences", "a.csv", "Email\na@example.com\nnobody\n"),
        ("knowledge/documents", "a.md", "# Bread\nWe bake it."),
    ]:
        await tenant.request("POST", f"/v1/{path}", files={"file": (name, content)})

    # Every GET, with the first item of each list for the routes below that list.
    known = {}
    for pattern in sorted(path for path, item in document.paths.items() if "get" in item):
        parent, brace, _ = pattern.partition("/{")
        if "text/event-stream" in str(document.paths[pattern]["get"]):
            continue
        path = re.sub(r"{\w+}", known.get(parent, "none"), pattern) if brace else pattern
        reply = await (admin if parent == "/v1/tenants" else tenant).request("GET", path)
        with suppress(ValueError, LookupError, TypeError):
            first = reply.json()["data"][-1]
            known[pattern] = first.get("id") or first["name"]

    assert {"get_run", "get_dataset", "get_artifact", "get_effect", "get_thread"} <= {
        name for name, ok in document.checked if ok
    }
    assert sum(ok for _, ok in document.checked) > 60
    assert [line for line in server.logs("library.warning") if "pydantic" in line["message"]] == []
