from datetime import datetime
from typing import Literal

from pydantic import Field

from bridle_infra.store.notices import NoticeStatus
from bridle_services.api.shapes import Reply


class NoticeAttempt(Reply):
    created_at: datetime
    duration_ms: int
    error_message: str | None = Field(validation_alias="error")


class Notice(Reply):
    id: str = Field(description="Also the `webhook-id` of every attempt.")
    channel_kind: Literal["webhook", "notifier"]
    channel: str
    event: str
    run_id: str
    status: NoticeStatus
    attempts: list[NoticeAttempt] = Field(description="The latest 50.")
    due_at: datetime = Field(description="While it is pending, the time of its next attempt.")
    created_at: datetime
