"""Carrying out one planned change, and finding out afterwards whether it happened."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bridle import OutcomeUnknown, Run, StalePlan, ToolError
from bridle_agents.tools.wordpress.markup import same
from bridle_infra.connectors import Connections
from bridle_infra.connectors.wordpress import Post, PostType, WordPress, WordPressConnection
from bridle_infra.outbound import Outbound


@dataclass(frozen=True)
class Change:
    """`fields` is exactly what is sent, if the post is still at `version`. A new post has no id."""

    diff: list[str]
    connection: str
    site: str
    type: PostType
    post_id: int | None
    version: str | None
    fields: dict[str, str | None]

    @property
    def key(self) -> str:
        return f"{self.site} {self.type} {self.post_id or self.fields['title']}"

    def shows_in(self, post: Post) -> bool:
        texts = {"title": post.title.raw, "content": post.content.raw, "excerpt": post.excerpt.raw}
        exact = {"status": post.status, "date_gmt": post.date_gmt}
        return all(
            same(value, texts[name]) if name in texts else value == exact.get(name, value)
            for name, value in self.fields.items()
            if value is not None
        )

    def open(self, run: Run) -> WordPress:
        settings = run.use(Connections).approved(WordPressConnection, self.connection)
        if settings.base_url != self.site:
            raise StalePlan(f"The connection {self.connection} now leads to another site.")
        return WordPress(run.use(Outbound), settings, self.type)


async def change_post(run: Run, change: Change) -> Any:
    """Sending it again is harmless, since it is sent only to the version that it was planned for."""

    async def attempt(in_doubt: bool) -> Post:
        assert change.post_id
        site = change.open(run)
        post = await site.post(change.post_id)
        if post.version != change.version:
            if in_doubt and await asyncio.to_thread(change.shows_in, post):
                return post
            raise StalePlan("The post was changed in WordPress meanwhile.")
        if (date := change.fields.get("date_gmt")) and date <= f"{datetime.now(UTC):%FT%T}":
            raise StalePlan("The time to publish it has passed.")
        return await site.save(change.post_id, change.fields)

    return await _carry_out(run, change, attempt)


async def create_post(run: Run, change: Change) -> Any:
    """WordPress has no idempotency key, so the title stands in for one, and a doubt is never sent again."""

    async def attempt(in_doubt: bool) -> Post:
        site = change.open(run)
        for listed in (await site.posts(100)).posts:
            if not same(listed.title.raw, change.fields["title"] or ""):
                continue
            if await asyncio.to_thread(change.shows_in, post := await site.post(listed.id)):
                return post
            raise ToolError(
                f"The {change.type} {post.id} ({post.status}) already has this title. "
                "Read and change that one, or choose another title."
            )
        if in_doubt:
            raise OutcomeUnknown("No reply came from WordPress, and the draft is not there so far.")
        if change.key in doubts:
            raise ToolError(
                "An earlier attempt at this draft has an unknown outcome, and may still arrive. A person "
                "should look in WordPress and resolve it: see GET /v1/effects?status=outcome_unknown."
            )
        return await site.save(None, change.fields)

    doubts = await run.keys_in_doubt()
    return await _carry_out(run, change, attempt)


async def _carry_out(run: Run, change: Change, attempt: Callable[[bool], Awaitable[Post]]) -> Any:
    """After a lost reply or a crash, `attempt` runs again and is told so. Its first read is the read-back."""
    earlier = (await run.outcomes()).get(change.key)
    in_doubt = bool(earlier and earlier.status == "outcome_unknown")

    async def settle() -> dict[str, object]:
        if not in_doubt:
            with suppress(OutcomeUnknown):
                return _receipt(await attempt(False))
        try:
            return _receipt(await attempt(True))
        except OutcomeUnknown:
            raise
        except ToolError as error:  # That this attempt was refused says nothing of the earlier one.
            raise OutcomeUnknown(f"No reply came from WordPress, and then: {error.message}") from None

    # Calls in one reply run side by side, and each must see what the one before it wrote.
    async with run.cache.setdefault(Change, asyncio.Lock()):
        return await run.effect(change.key, settle, repeatable=True)


def _receipt(post: Post) -> dict[str, object]:
    when = {"publish_at": f"{post.date_gmt}Z"} if post.status == "future" else {}
    return {"post_id": post.id, "status": post.status, "url": post.link, "version": post.version, **when}
