"""A page of a thread's messages, each with what a chat screen shows beside it."""

import re
from collections import defaultdict
from operator import attrgetter

from bridle import ToolResult
from bridle.ids import ID_PATTERN
from bridle_infra.store import TenantStore
from bridle_infra.store.scope import Paging
from bridle_services.api.approvals.schemas import Approval
from bridle_services.api.artifacts.schemas import Artifact
from bridle_services.api.paging import Page, page
from bridle_services.api.threads.schemas import Message

_KINDS = ["user", "assistant", "tool", "refused"]
_ARTIFACT_ID = re.compile(f"art_{ID_PATTERN}")


async def messages_of(
    tenant: TenantStore, thread_id: str, paging: Paging, *, include_replaced: bool
) -> Page[Message]:
    rewinds = await tenant.threads.rewinds(thread_id)
    found = await tenant.threads.lines(thread_id, _KINDS, paging, without=() if include_replaced else rewinds)
    lines = page(found, paging, attrgetter("seq"))
    messages = [Message.of(line) for line in lines.data]
    named = [
        dict.fromkeys(_ARTIFACT_ID.findall(line.entry.text)) if type(line.entry) is ToolResult else {}
        for line in lines.data
    ]
    artifacts = {
        each.id: each for each in await tenant.artifacts.with_ids([id for ids in named for id in ids])
    }
    approvals = defaultdict(list)
    for wait in await tenant.waits.approvals_of(list({each.run_id for each in messages if each.tool_calls})):
        approvals[wait.proposal.call_id].append(Approval.from_record(wait))
    for line, message, ids in zip(lines.data, messages, named, strict=True):
        message.replaced = any(rewound.covers(line.seq) for rewound in rewinds)
        message.approvals = [each for call in message.tool_calls for each in approvals[call.call_id]]
        message.artifacts = [Artifact.model_validate(artifacts[id]) for id in ids if id in artifacts]
    return Page(data=messages, next_cursor=lines.next_cursor)
