"""`bridle chat`: a streamed conversation, with its approvals and questions at the prompt."""

import argparse
import asyncio
import json
import sys
import termios
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import quote

from bridle_services.commands.client import Api, Stopped, Unreachable, connect
from bridle_services.commands.managing import edited
from bridle_services.commands.terminal import note, one_line, proposal, write

_FAILED, _WAITING, _INTERRUPTED = 1, 3, 130
_RECONNECTIONS = 5


def chat(options: argparse.Namespace) -> int:
    """Gives the exit status."""
    with asyncio.Runner() as runner:
        try:
            http = connect(options.url, tenant=options.tenant)
            try:
                return _Chat(Api(http), runner, options).hold()
            finally:
                runner.run(http.aclose())
        except (Stopped, OSError) as error:
            note(f"bridle: {error}")
            return _FAILED
        except KeyboardInterrupt:
            return _INTERRUPTED


class _Reply:
    """One run as the terminal has shown it, through pauses and reconnections."""

    def __init__(self, api: Api) -> None:
        self.run: dict[str, Any] = {}
        self._api, self._last_id = api, ""
        self._message_id, self._text = "", ""

    async def send(self, path: str, body: dict[str, Any]) -> None:
        try:
            if await self._read("POST", path, body):
                return
        except Unreachable:
            if not self.run:
                raise
        await self.follow()

    async def follow(self) -> None:
        """Until the run ends or needs someone."""
        failures = 0
        while True:
            before = self._last_id
            try:
                if await self._read("GET", f"/v1/runs/{self.run['id']}/events"):
                    return
            except Unreachable:
                if (failures := failures + 1 if self._last_id == before else 0) > _RECONNECTIONS:
                    raise
            await asyncio.sleep(1)

    def end_line(self) -> None:
        if self._text and not self._text.endswith("\n"):
            write("\n")
        self._message_id, self._text = "", ""

    async def _read(self, method: str, path: str, body: object = None) -> bool:
        async with aclosing(self._api.events(method, path, body, self._last_id)) as events:
            async for self._last_id, event in events:
                self._show(event)
                self.run = event.get("run", self.run)
                if event["type"] == "run.paused":  # It may be an old pause, or one for a subagent alone.
                    run = self.run = await self._api.request("GET", f"/v1/runs/{self.run['id']}")
                    if (
                        run["approvals"]
                        or run["questions"]
                        or any(each["type"] != "child" for each in run["waiting_for"])
                    ):
                        return True
                elif event["type"] in ("run.completed", "run.failed", "run.cancelled"):
                    return True
        return False

    def _show(self, event: dict[str, Any]) -> None:
        if event["type"] in ("text.delta", "text.snapshot"):
            if event["message_id"] != self._message_id:
                self.end_line()
            new = event["text"][len(self._text) :] if event["type"] == "text.snapshot" else event["text"]
            self._message_id, self._text = event["message_id"], self._text + new
            write(new)
            return
        self.end_line()
        match event["type"]:
            case "text.reset":
                write("[The text above was withdrawn. Disregard it.]\n")
            case "message.refused":
                write("".join(part["text"] for part in event["message"]["content"]) + "\n")
            case "tool.called":
                arguments = json.dumps(event["arguments"], ensure_ascii=False)
                note(f"* {one_line(event['tool'])} {one_line(arguments)[:200]}")
            case "tool.finished" if event["is_error"]:
                note(f"* {one_line(event['tool'])}: {one_line(event['result'])[:200]}")
            case "agent.handed_off":
                note(f"* {event['agent']} takes over")


class _Chat:
    def __init__(self, api: Api, runner: asyncio.Runner, options: argparse.Namespace) -> None:
        self._api, self._wait, self._options = api, runner.run, options
        self._path, self._thread = f"/v1/agents/{quote(options.agent, '')}/runs", options.thread
        self._asks = sys.stdin.isatty()  # A pipe's next line is nobody's decision.

    def hold(self) -> int:
        if self._options.message or not self._asks:
            return self._turn(self._options.message or sys.stdin.read())
        import readline  # noqa: F401  It gives `input` editing and history.

        agent = self._wait(self._api.request("GET", self._path.removesuffix("/runs")))
        note(f"{agent['name']}: {agent['description']}\nCtrl-C cancels an answer, and Ctrl-D leaves.")
        with suppress(EOFError):
            while True:
                if text := input("\n> ").strip():
                    try:
                        self._turn(text)
                    except Stopped as error:
                        note(f"bridle: {error}")
        note(f"\nTo go on later, add --thread {self._thread}" if self._thread else "")
        return 0

    def _turn(self, text: str) -> int:
        reply = _Reply(self._api)
        body = {"input": text, "stream": True, "model": self._options.model}
        try:
            named = {"thread_id": self._thread} if self._path.endswith("/runs") else {}
            self._wait(reply.send(self._path, body | named))
            while reply.run["status"] not in ("completed", "failed", "cancelled") and self._settle(reply.run):
                self._wait(reply.follow())
        except KeyboardInterrupt:
            reply.end_line()
            if reply.run:
                self._report(self._wait(self._api.request("POST", f"/v1/runs/{reply.run['id']}/cancel")))
            return _INTERRUPTED
        finally:
            if reply.run:  # From now on it is with whichever agent has the thread.
                self._thread = reply.run["thread_id"]
                self._path = f"/v1/threads/{self._thread}/messages"
        return self._report(reply.run)

    def _report(self, run: dict[str, Any]) -> int:
        for artifact in run["artifacts"]:
            note(f"* Saved {one_line(artifact['name'])}: /v1/artifacts/{artifact['id']}/content")
        if unknown := run["effect_counts"].get("outcome_unknown"):
            note(f"* {unknown} of its effects may or may not have happened: /v1/effects?run_id={run['id']}")
        if run["status"] == "completed":
            return 0
        if run["ended_at"]:
            note(f"bridle: {run['error']['message']}" if run["error"] else "The run was cancelled.")
            return _FAILED
        for each in run["approvals"]:
            note(f"Waiting for approval: {one_line(each['preview']['summary'])}")
            note(f"  bridle approvals show {each['id']}")
        for each in run["questions"]:
            note(f"Waiting for an answer: {one_line(each['text'])}")
        note(f"The run is paused, in the thread {run['thread_id']}. A new message withdraws its requests.")
        return _WAITING

    def _settle(self, run: dict[str, Any]) -> bool:
        """Whether everything that the run waits for is settled. What is, is taken off it."""
        if not self._asks or not (run["approvals"] or run["questions"]):
            return False
        run["approvals"] = [each for each in run["approvals"] if not self._until_taken("approvals", each)]
        run["questions"] = [each for each in run["questions"] if not self._until_taken("questions", each)]
        return not (run["approvals"] or run["questions"])

    def _until_taken(self, kind: str, request: dict[str, Any]) -> bool:
        path = f"/v1/{kind}/{request['id']}"
        while True:
            try:
                return (self._decide if kind == "approvals" else self._answer)(path, request)
            except EOFError:
                return False
            except Stopped as error:
                note(f"bridle: {error}")
                if self._wait(self._api.request("GET", path))["status"] != "pending":
                    return True

    def _decide(self, path: str, approval: dict[str, Any]) -> bool:
        note(f"\n{proposal(approval)}")
        choices, decision = [*approval["allowed_decisions"], "later"], dict[str, Any]()
        while decision.get("decision") not in choices:
            decision["decision"] = _ask(f"Type {', '.join(choices[:-1])} or later: ").lower()
        match decision["decision"]:
            case "later":
                return False
            case "reject":
                decision["reason"] = _ask("Reason, if any: ") or None
            case "edit":
                note(json.dumps(approval["arguments"], ensure_ascii=False))
                arguments = decision["arguments"] = edited(approval, _ask("Changes, as JSON: "))
                note(
                    proposal(
                        self._wait(self._api.request("POST", f"{path}/preview", {"arguments": arguments}))
                    )
                )
                if _ask("Type approve to do this: ").lower() != "approve":
                    raise Stopped("The edit was dropped.")
        self._wait(self._api.request("POST", f"{path}/decision", decision))
        return True

    def _answer(self, path: str, question: dict[str, Any]) -> bool:
        choices = {str(number): choice for number, choice in enumerate(question["choices"], 1)}
        note(
            "\n".join([f"\n{question['text']}", *(f"  {n}. {one_line(each)}" for n, each in choices.items())])
        )
        if answer := _ask("Answer, or nothing for later: "):
            chosen = answer if answer in choices.values() else choices.get(answer, answer)
            self._wait(self._api.request("POST", f"{path}/answer", {"answer": chosen}))
        return bool(answer)


def _ask(prompt: str) -> str:
    # What was typed before the request was shown is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(prompt, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()
