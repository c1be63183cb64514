"""A turn through each protocol, and runs with files, tools, a schema and subagents."""

import base64
import json
from itertools import count

from bench.features.lab import Case
from bench.made_up_exports import campaigns
from tests.support.provider import Call

_NUMBERS = count()


def _request(protocol, chat, said):
    """`said` holds (id, role, text), the new message last."""
    if protocol == "REST":
        return "/v1/agents/ads/runs", {"input": said[-1][2], "stream": True, "thread_id": chat.get("thread")}
    if protocol == "AI SDK":
        messages = [
            {"id": id, "role": role, "parts": [{"type": "text", "text": text}]} for id, role, text in said
        ]
        return "/v1/agents/ads/ai-sdk", {"id": chat["name"], "messages": messages}
    messages = [{"id": id, "role": role, "content": text} for id, role, text in said]
    if protocol == "AG-UI":
        return "/v1/agents/ads/ag-ui", {"threadId": chat["name"], "runId": "r", "messages": messages}
    return "/v1/chat/completions", {"model": "ads", "messages": messages, "stream": True}


def _chat(lab, protocol, earlier=()):
    """A function that takes its next turn."""
    chat, said = {"name": f"chat {next(_NUMBERS)}"}, list(earlier)

    async def turn(answer):
        lab.provider.script(answer)
        said.append((str(next(_NUMBERS)), "user", lab.prose.sentence()))
        reply = (await lab.tenant.request("POST", *_request(protocol, chat, said))).raise_for_status().text
        assert answer.split()[1] in reply, reply
        chat["thread"] = reply.partition('"thread_id":"')[2].partition('"')[0]
        said.append((str(next(_NUMBERS)), "assistant", answer))

    return turn


def _attachments(lab):
    def inline(content):
        return f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"

    images, size, length = lab.size(1, 2), lab.size(50_000, 5_000_000), lab.size(2000, 90_000)
    image = inline(b"\x89PNG\r\n\x1a\n" + lab.prose.random.randbytes(size))
    document, rows = inline(lab.prose.text(length).encode()), lab.size(800, 40_000)
    return {
        "images": (f"{images} of {size // 1000:,} kB", [{"type": "image", "url": image}] * images),
        "a document": (f"{length:,} characters", [{"type": "file", "name": "brief.md", "url": document}]),
        "a table": (f"{rows:,} rows", [{"type": "file", "name": "ads.csv", "url": inline(campaigns(rows))}]),
    }


async def cases(lab):
    turns, words = lab.size(1, 100), lab.size(50, 3000)
    for protocol in ("REST", "AG-UI", "AI SDK", "OpenAI"):
        turn, answer = _chat(lab, protocol), lab.prose.words(words)
        for _ in range(turns):
            await turn(lab.prose.words(40))
        yield Case(
            "A streamed turn",
            protocol,
            f"turn {turns + 1}, {words:,} words",
            lambda turn=turn, answer=answer: turn(answer),
        )

    async def run(agent, input, *steps, **fields):
        lab.provider.script(*steps)
        return await lab.finished(await lab.tenant.run(agent, input, **fields))

    for name, (input, parts) in _attachments(lab).items():
        yield Case(f"A message with {name}", "REST", input, lambda parts=parts: run("analytics", parts))

    earlier = [
        (str(at), ("user", "assistant")[at % 2], lab.prose.text(150)) for at in range(lab.size(10, 1000))
    ]
    for protocol in ("AG-UI", "AI SDK", "OpenAI"):
        work = lambda it=protocol: _chat(lab, it, earlier)("It is done.")  # noqa: E731
        yield Case("A chat that began elsewhere", protocol, f"{len(earlier):,} messages", work)

    calls = lab.size(1, 20)
    checks = Call(*(("check_meta_ad", {"primary_text": lab.prose.text(200)}) for _ in range(calls)))
    yield Case("Tool calls at once", "REST", str(calls), lambda: run("creative", "Check these", checks))

    items = lab.size(5, 2000)
    item = {"type": "object", "properties": {"text": {"type": "string"}, "score": {"type": "number"}}}
    schema = {"type": "object", "properties": {"ads": {"type": "array", "items": item}}}
    answer = json.dumps(
        {"ads": [{"text": lab.prose.words(4), "score": at} for at in range(items)]}, separators=(",", ":")
    )
    work = lambda: run("ads", "List ads", answer, output_schema=schema)  # noqa: E731
    yield Case("An answer as JSON", "REST", f"{items:,} items", work)

    children = lab.size(1, 20)
    tasks = Call(*(("start_subagent", {"agent": "social", "task": lab.prose.text(500)}),) * children)
    yield Case("Subagents", "REST", str(children), lambda: run("manager", "Delegate", tasks))

    plan = {"steps": [{"text": lab.prose.words(6)} for _ in range(lab.size(2, 20))]}
    for name, arguments in {"update_plan": plan, "find_tools": {"need": "audit a page"}}.items():
        steps = f"a plan of {len(plan['steps'])} steps"
        yield lab.tool_in_run("Planning and finding tools", steps, "strategy", name, arguments)

    async def ask():
        lab.provider.script(Call(("ask_user", {"question": lab.prose.text(lab.size(50, 2000))})))
        paused = await lab.tenant.run("strategy")
        await lab.tenant.post(f"/v1/questions/{paused['waiting_for'][0]['id']}/answer", {"answer": "Yes"})
        await lab.finished(paused)

    yield Case("Asking a person", "a run", f"{lab.size(50, 2000):,} characters", ask)

    trial = {"agent": "social", "input": lab.prose.text(length := lab.size(200, 20_000))}
    yield Case("A trial", "REST", f"{length:,} characters", lambda: lab.tenant.post("/v1/trials", trial))
