"""The Vercel AI SDK's UI message stream, with its tool approvals."""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import Field

from bridle.ids import new_id
from bridle_services.api.approvals.schemas import NewDecision
from bridle_services.api.auth import Caller, Member, Viewer
from bridle_services.api.protocols.history import (
    MOST_MESSAGES,
    MOST_PARTS,
    CamelCase,
    Said,
    attachment,
    text_part,
)
from bridle_services.api.protocols.turns import Chat, Responses, Turn, not_asked_here
from bridle_services.api.protocols.wire import DONE, WITHDRAWN, Wire, frame, in_words, stream_over
from bridle_services.api.route import router
from bridle_services.api.runs.events import Event
from bridle_services.api.runs.following import STREAM
from bridle_services.api.runs.schemas import Run
from bridle_services.api.runs.starting import StartRoute, token_of
from bridle_services.api.shapes import Failure, Label, ModelName

routes = router("protocols", StartRoute)

Version = Annotated[
    int, Query(ge=6, description="The major version of `ai`. From 7, text can be taken back.")
]

_HEADERS = {"x-vercel-ai-ui-message-stream": "v1"}
_REASONS = {"answered": "stop", "length": "length", "refused": "content-filter"}


class AiSdkApproval(CamelCase):
    id: str
    approved: bool | None = Field(None, strict=True)
    reason: str | None = Field(None, max_length=2000)


class AiSdkPart(CamelCase):
    type: str
    text: str = ""
    url: str = ""
    media_type: str = ""
    filename: str | None = None
    state: str | None = None
    tool_call_id: str | None = None
    approval: AiSdkApproval | None = None
    provider_metadata: dict[str, dict[str, Any]] | None = Field(None, max_length=100)


class AiSdkMessage(CamelCase):
    id: str
    role: str
    parts: list[AiSdkPart] = Field(max_length=MOST_PARTS)

    def said(self) -> Said:
        parts = [
            text_part(part.text)
            if part.type == "text"
            else attachment(part.url, part.media_type, part.filename)
            for part in self.parts
            if part.type in ("text", "file")
        ]
        return Said(self.role, parts, self.id)

    def decisions(self) -> Responses:
        return {
            given.id: NewDecision(decision="approve" if given.approved else "reject", reason=given.reason)
            for part in self.parts
            if part.state == "approval-responded" and (given := part.approval) and given.approved is not None
        }

    def calls(self) -> set[str]:
        return {part.tool_call_id for part in self.parts if part.tool_call_id}

    def replies(self) -> set[str]:
        return {
            str((part.provider_metadata or {}).get("bridle", {}).get("message_id")) for part in self.parts
        }


class AiSdkRequest(CamelCase):
    id: Label
    messages: list[AiSdkMessage] = Field(min_length=1, max_length=MOST_MESSAGES)
    trigger: Literal["submit-message", "regenerate-message"] = "submit-message"
    message_id: str | None = None
    user: Label | None = None
    model: ModelName | None = None


@routes.post("/agents/{agent}/ai-sdk", response_class=Response, responses={200: STREAM})
async def chat_with_ai_sdk(
    caller: Member, request: Request, agent: str, body: AiSdkRequest, sdk: Version = 6
) -> Response:
    """Takes what `DefaultChatTransport` sends, and answers with a UI message stream."""
    chat, last = Chat(caller, agent, body.id, body.user, body.model), body.messages[-1]
    regenerates = body.trigger == "regenerate-message"
    if not regenerates and body.message_id not in (None, last.id):
        # A click on a request in an earlier message, which a later message has withdrawn.
        named = [wait for each in body.messages if each.id == body.message_id for wait in each.decisions()]
        raise not_asked_here(named[0] if named else body.message_id or "")
    if last.role != "user":
        turn = await chat.respond(last.decisions(), last.calls() | last.replies())
        return await stream_over(AiSdk(caller, turn, sdk, last), _HEADERS)
    # To retry after an error, the SDK sends the same as for an edit, which replaces the failed turn.
    again = regenerates or body.message_id == last.id
    turn = await chat.say(
        [message.said() for message in body.messages], again=again, repeat=token_of(request)
    )
    return await stream_over(AiSdk(caller, turn, sdk), _HEADERS)


@routes.get(
    "/agents/{agent}/ai-sdk/{chat_id}/stream",
    response_class=Response,
    responses={200: STREAM, 204: {"description": "The chat has no active run"}},
)
async def resume_with_ai_sdk(
    caller: Viewer, agent: str, chat_id: str, user: Label | None = None, sdk: Version = 6
) -> Response:
    """Replays the chat's active run from its start, for `resumeStream`."""
    run = await Chat(caller, agent, chat_id, user).latest()
    if not run or run.ended_at:
        return Response(status_code=204)
    return await stream_over(AiSdk(caller, Turn(run), sdk), _HEADERS)


class AiSdk(Wire):
    """One assistant message: a new one, or the one that it `continues`."""

    def __init__(
        self, caller: Caller, turn: Turn, version: int, continues: AiSdkMessage | None = None
    ) -> None:
        super().__init__(caller, turn)
        self._version = version
        self._id = continues.id if continues else f"{turn.run.id}.{turn.after}"
        # The client throws on a result for a call that this message does not hold.
        self._calls = continues.calls() if continues else set()
        decided = [part for part in continues.parts if part.approval] if continues else []
        self._approvals = {part.approval.id: part.tool_call_id for part in decided if part.approval}
        self._rejected: set[str] = set()
        self._step: str | None = None

    def begin(self) -> bytes:
        return frame({"type": "start", "messageId": self._id, "messageMetadata": self.ids})

    def start_text(self, message_id: str) -> bytes:
        marked = {"bridle": {"message_id": message_id}}
        return self._enter(message_id) + frame(
            {"type": "text-start", "id": message_id, "providerMetadata": marked}
        )

    def more_text(self, text: str) -> bytes:
        return frame({"type": "text-delta", "id": self.open_text, "delta": text})

    def end_text(self, message_id: str) -> bytes:
        return frame({"type": "text-end", "id": message_id})

    def withdraw(self, message_id: str) -> bytes:
        if self._version >= 7:
            return self.end() + frame({"type": "reset-step"})
        self.open_text, marked = None, {"bridle": {"message_id": message_id, "withdrawn": True}}
        notice = frame({"type": "text-delta", "id": message_id, "delta": WITHDRAWN})
        return notice + frame({"type": "text-end", "id": message_id, "providerMetadata": marked})

    def event(self, event: Event) -> bytes:
        match event["type"]:
            case "tool.called":
                step = self.end() + self._enter(event["message_id"])
                return step + self._call(event["call_id"], event["tool"], event["arguments"])
            case "tool.finished" if (call_id := event["call_id"]) in self._calls:
                if call_id in self._rejected:
                    return frame({"type": "tool-output-denied", "toolCallId": call_id})
                kind, name = ("error", "errorText") if event["is_error"] else ("available", "output")
                return frame({"type": f"tool-output-{kind}", "toolCallId": call_id, name: event["result"]})
            case "approval.decided" if event["approval"].status == "rejected":
                if event["approval"].id in self._approvals:
                    self._rejected.add(event["approval"].call_id)
            case "state.changed":
                return frame({"type": f"data-{event['kind']}", "id": event["kind"], "data": event["data"]})
        return frame({"type": "data-event", "data": event, "transient": True})

    async def finish(self, run: Run) -> bytes:
        frames = self.end()
        words = in_words(self.caller, run, questions=True)
        for each in run.approvals:
            if each.call_id not in self._calls:
                # The SDK sends its decisions once the last step is settled, and the call that waits for
                # this subagent is not, so the request gets a step of its own.
                frames += self._enter("subagents") + self._call(each.call_id, each.tool, each.arguments)
            asked = {"approvalId": each.id, "toolCallId": each.call_id, "approvalDescriptor": each}
            frames += frame({"type": "tool-approval-request", **asked})
        frames += self.whole_text(new_id("msg"), words)
        reason = "tool-calls" if run.approvals else _REASONS.get(run.finish_reason or "", "other")
        # Not as one object, since the client would merge it with what an earlier pause left.
        shown = {
            name: getattr(run, name) for name in ("status", "usage", "artifacts", "effects", "questions")
        }
        ending = {"type": "finish", "finishReason": reason, "messageMetadata": shown}
        return frames + self._enter(None) + frame(ending) + DONE

    def fail(self, failure: Failure) -> bytes:
        return self.end() + frame({"type": "error", "errorText": failure.message}) + DONE

    def _enter(self, step: str | None) -> bytes:
        if step == self._step:
            return b""
        ending, self._step = frame({"type": "finish-step"}) if self._step else b"", step
        return ending + (frame({"type": "start-step"}) if step else b"")

    def _call(self, call_id: str, tool: str, arguments: dict[str, Any]) -> bytes:
        self._calls.add(call_id)
        call = {"toolCallId": call_id, "toolName": tool, "input": arguments, "providerExecuted": True}
        return frame({"type": "tool-input-available", **call})
