"""AG-UI, with approvals and questions as its interrupts."""

from typing import Annotated, Any, Literal

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from bridle.ids import new_id
from bridle_services.api.approvals.schemas import Approval, NewDecision
from bridle_services.api.auth import Caller, Member
from bridle_services.api.problems import Problem
from bridle_services.api.protocols.history import (
    MOST_MESSAGES,
    MOST_PARTS,
    CamelCase,
    Part,
    Said,
    attachment,
    text_part,
)
from bridle_services.api.protocols.turns import Chat, Responses, Turn, interrupt
from bridle_services.api.protocols.wire import Wire, frame, in_words, stream_over
from bridle_services.api.questions.schemas import NewAnswer, Question
from bridle_services.api.route import router
from bridle_services.api.runs.events import Event, encode
from bridle_services.api.runs.following import STREAM
from bridle_services.api.runs.schemas import Run
from bridle_services.api.runs.starting import StartRoute, token_of
from bridle_services.api.shapes import Failure, Label, ModelName

routes = router("protocols", StartRoute)


class AgUiSource(CamelCase):
    type: str
    value: str
    mime_type: str = ""


class AgUiPart(CamelCase):
    type: str
    text: str = ""
    source: AgUiSource | None = None
    metadata: Any = None

    def native(self) -> Part:
        if self.type == "text":
            return text_part(self.text)
        # A `file` source is a model provider's handle, which nobody else may fetch or parse.
        if self.type not in ("image", "document") or not self.source or self.source.type == "file":
            return {"type": self.type}
        kind, value, media_type = self.source.type, self.source.value, self.source.mime_type
        name = self.metadata.get("filename") if isinstance(self.metadata, dict) else None
        url = f"data:{media_type};base64,{value}" if kind == "data" else value
        return attachment(url, "image/" if self.type == "image" else media_type, name)


class AgUiCall(CamelCase):
    id: str


class AgUiMessage(CamelCase):
    id: str
    role: str
    content: str | Annotated[list[AgUiPart], Field(max_length=MOST_PARTS)] | dict[str, Any] | None = None
    tool_calls: list[AgUiCall] | None = Field(None, max_length=MOST_PARTS)

    def said(self) -> Said:
        if isinstance(self.content, list):
            return Said(self.role, [part.native() for part in self.content], self.id)
        return Said(self.role, [text_part(self.content)] if isinstance(self.content, str) else [], self.id)


class AgUiContext(CamelCase):
    description: str
    value: str


class AgUiPayload(CamelCase):
    approved: bool | None = Field(None, strict=True)
    edited_args: dict[str, Any] | None = None
    reason: str | None = None
    answer: str | None = None

    def native(self) -> NewDecision | NewAnswer:
        # A misspelt `editedArgs` would otherwise approve the very arguments that the person changed.
        if self.model_extra or (self.approved is None) == (self.answer is None):
            detail = "A payload has `approved`, with `editedArgs` or `reason` if need be, or else `answer`."
            raise Problem(422, "invalid_request", detail)
        try:
            if self.answer is not None:
                return NewAnswer(answer=self.answer)
            if not self.approved:
                return NewDecision(decision="reject", reason=self.reason)
            edited = self.edited_args
            return NewDecision(
                decision="approve" if edited is None else "edit", arguments=edited, reason=self.reason
            )
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None


class AgUiResume(CamelCase):
    interrupt_id: str
    status: Literal["resolved", "cancelled"]
    payload: AgUiPayload | None = None


class AgUiProps(CamelCase):
    user: Label | None = None
    model: ModelName | None = None


class AgUiInput(CamelCase):
    thread_id: Label
    run_id: str
    messages: list[AgUiMessage] = Field(max_length=MOST_MESSAGES)
    state: Any = None
    context: list[AgUiContext] = Field(default_factory=list, max_length=MOST_PARTS)
    forwarded_props: AgUiProps | None = None
    resume: list[AgUiResume] | None = Field(None, max_length=200)


@routes.post("/agents/{agent}/ag-ui", response_class=Response, responses={200: STREAM})
async def run_with_ag_ui(caller: Member, request: Request, agent: str, body: AgUiInput) -> Response:
    """Takes AG-UI's `RunAgentInput`, and streams its events."""
    props = body.forwarded_props or AgUiProps()
    chat = Chat(caller, agent, body.thread_id, props.user, props.model)
    history = [
        message.said()
        for message in body.messages
        if message.role in ("user", "assistant", "system", "developer")
    ]
    speaks = bool(history) and history[-1].role == "user"
    resume = body.resume or []
    responses: Responses = {
        entry.interrupt_id: entry.payload.native() if entry.payload and entry.status == "resolved" else None
        for entry in resume
    }
    if any(responses.values()) or not speaks:
        held = {each.id for message in body.messages for each in (message, *(message.tool_calls or ()))}
        turn = await chat.respond(responses, held)
    if speaks:
        context = [text_part("\n".join(f"\n{each.description}: {each.value}" for each in body.context))]
        turn = await chat.say(
            history, again=False if resume else None, repeat=token_of(request), context=context
        )
    elif given_up := [entry.interrupt_id for entry in resume if entry.status == "cancelled"]:
        turn = await _give_up(caller, chat, turn, given_up, held)
    return await stream_over(AgUi(caller, turn, body))


async def _give_up(caller: Caller, chat: Chat, turn: Turn, wait_ids: list[str], held: set[str]) -> Turn:
    """An approver who cancels an interrupt rejects it. A member cannot, but may cancel the run."""
    refusals: Responses = {
        wait.id: NewDecision(decision="reject")
        if wait.type == "approval"
        else NewAnswer(answer="(No answer.)")
        for wait in await caller.tenant.waits.with_ids(wait_ids)
        if wait.status == "pending"
    }
    if not caller.is_at_least("approver") and any(
        isinstance(each, NewDecision) for each in refusals.values()
    ):
        await interrupt(caller, turn.run)
        refusals = {}
    return await chat.respond(dict.fromkeys(turn.answered) | refusals, held)


class AgUi(Wire):
    def __init__(self, caller: Caller, turn: Turn, request: AgUiInput) -> None:
        super().__init__(caller, turn)
        self._request = request
        self._names = {"threadId": request.thread_id, "runId": request.run_id}
        self._state = dict(request.state) if isinstance(request.state, dict) else {}
        self._calls = {call.id for message in request.messages for call in message.tool_calls or ()}
        self._added: dict[str, dict[str, Any]] = {}  # What the client has made of this reply, for a snapshot.
        self._pieces: list[str] = []

    def begin(self) -> bytes:
        return frame({"type": "RUN_STARTED", **self._names, "protocolVersion": "1.0", "metadata": self.ids})

    def start_text(self, message_id: str) -> bytes:
        return frame({"type": "TEXT_MESSAGE_START", "messageId": message_id, "role": "assistant"})

    def more_text(self, text: str) -> bytes:
        self._pieces.append(text)
        return frame({"type": "TEXT_MESSAGE_CONTENT", "messageId": self.open_text, "delta": text})

    def end_text(self, message_id: str) -> bytes:
        self._reply(message_id)["content"], self._pieces = "".join(self._pieces), []
        return frame({"type": "TEXT_MESSAGE_END", "messageId": message_id})

    def withdraw(self, message_id: str) -> bytes:
        ending = self.end()
        del self._added[message_id]
        earlier = {
            each.id: each.model_dump(by_alias=True, exclude_unset=True) for each in self._request.messages
        }
        return ending + frame(
            {"type": "MESSAGES_SNAPSHOT", "messages": list((earlier | self._added).values())}
        )

    def event(self, event: Event) -> bytes:
        match event["type"]:
            case "tool.called":
                return self.end() + self._call(
                    event["message_id"], event["call_id"], event["tool"], event["arguments"]
                )
            case "tool.finished" if event["call_id"] in self._calls:
                result_id = f"result_{event['call_id']}"
                result = {"toolCallId": event["call_id"], "role": "tool", "content": event["result"]}
                result["metadata"] = {"is_error": event["is_error"]}
                self._added[result_id] = {"id": result_id, **result}
                return frame({"type": "TOOL_CALL_RESULT", "messageId": result_id, **result})
            case "state.changed":
                self._state[event["kind"]] = event["data"]
                return frame({"type": "STATE_SNAPSHOT", "snapshot": self._state})
        return frame({"type": "CUSTOM", "name": event["type"], "value": event})

    async def finish(self, run: Run) -> bytes:
        frames = self.end()
        for each in run.approvals:
            if each.call_id not in self._calls:  # A subagent's.
                frames += self._call(new_id("msg"), each.call_id, each.tool, each.arguments)
        outcome: dict[str, Any] = {"type": "cancelled" if run.status == "cancelled" else "success"}
        if run.status == "paused":
            frames += self.whole_text(new_id("msg"), in_words(self.caller, run))
            if interrupts := [*map(_for_approval, run.approvals), *map(_for_question, run.questions)]:
                outcome = {"type": "interrupt", "interrupts": interrupts}
        ending = {
            "type": "RUN_FINISHED",
            **self._names,
            "outcome": outcome,
            "metadata": {**self.ids, "run": run},
        }
        return frames + frame(ending)

    def fail(self, failure: Failure) -> bytes:
        return self.end() + frame({"type": "RUN_ERROR", **dict(failure), "metadata": self.ids})

    def _reply(self, message_id: str) -> dict[str, Any]:
        return self._added.setdefault(message_id, {"id": message_id, "role": "assistant"})

    def _call(self, message_id: str, call_id: str, tool: str, arguments: dict[str, Any]) -> bytes:
        text, call = encode(arguments).decode(), {"toolCallId": call_id}
        self._calls.add(call_id)
        made = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": text}}
        self._reply(message_id).setdefault("toolCalls", []).append(made)
        return (
            frame({"type": "TOOL_CALL_START", **call, "toolCallName": tool, "parentMessageId": message_id})
            + frame({"type": "TOOL_CALL_ARGS", **call, "delta": text})
            + frame({"type": "TOOL_CALL_END", **call})
        )


def _for_approval(approval: Approval) -> dict[str, Any]:
    fields = {"approved": {"type": "boolean"}, "reason": {"type": "string"}}
    fields |= {"editedArgs": {"type": "object"}} if "edit" in approval.allowed_decisions else {}
    return {
        "id": approval.id,
        "reason": "tool_call",
        "toolCallId": approval.call_id,
        "message": "\n".join([approval.preview.summary, *approval.warnings()]),
        "responseSchema": {"type": "object", "properties": fields, "required": ["approved"]},
        "expiresAt": approval.expires_at,
        "metadata": {"approval": approval},
    }


def _for_question(question: Question) -> dict[str, Any]:
    answer = {"type": "string", "examples": question.choices}
    return {
        "id": question.id,
        "reason": "input_required",
        "message": question.text,
        "responseSchema": {"type": "object", "properties": {"answer": answer}, "required": ["answer"]},
        "expiresAt": question.expires_at,
        "metadata": {"question": question},
    }
