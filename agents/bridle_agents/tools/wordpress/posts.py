"""Finding and reading posts."""

import asyncio
import html
from typing import Annotated, Literal

from pydantic import Field

from bridle import Run, tool
from bridle_agents.tools.brevity import clip, without_empty
from bridle_agents.tools.wordpress.markup import named_blocks, readable
from bridle_infra.connectors import Connections
from bridle_infra.connectors.wordpress import PostType, WordPress, WordPressConnection
from bridle_infra.outbound import Outbound

PostId = Annotated[int, Field(ge=1, le=10**15)]
ConnectionName = Annotated[str | None, Field(max_length=100)]
Offset = Annotated[int, Field(ge=0, le=1_000_000)]

_LISTED = 20
_WITHHELD = "WordPress left {} out of this page, which the connection's user may not edit."
_PART = 12_000


def open_site(run: Run, connection: str | None, type: PostType) -> tuple[str, WordPress]:
    name, settings = run.use(Connections).choose(WordPressConnection, connection)
    return name, WordPress(run.use(Outbound), settings, type)


@tool(finds_links=True)
async def list_wordpress_posts(
    run: Run,
    search: Annotated[str | None, Field(max_length=200)] = None,
    status: Literal["publish", "draft", "pending", "future", "private"] | None = None,
    oldest_first: bool = False,
    offset: Offset = 0,
    type: PostType = "post",
    connection: ConnectionName = None,
) -> dict[str, object]:
    """List or search the posts and drafts of our WordPress blog, by when they last changed."""
    _, site = open_site(run, connection, type)
    filters = {"order": "asc" if oldest_first else "desc"} | ({"search": search} if search else {})
    posts, withheld, more = await site.posts(_LISTED, offset=offset, status=status, **filters)
    return {
        "posts": [
            {
                "id": post.id,
                "title": clip(post.name, 200),
                "status": post.status,
                "changed": (post.modified_gmt or "")[:10],
                "url": post.link,
            }
            for post in posts
        ],
        **without_empty(
            next_offset=offset + _LISTED if more else None,
            notes=[_WITHHELD.format(withheld)] if withheld else None,
        ),
    }


@tool
async def read_wordpress_post(
    run: Run, post_id: PostId, offset: Offset = 0, type: PostType = "post", connection: ConnectionName = None
) -> dict[str, object]:
    """Read a WordPress post or draft, as named blocks of HTML."""
    _, site = open_site(run, connection, type)
    post = await site.post(post_id)
    blocks = list((await asyncio.to_thread(named_blocks, post.content.raw)).items())[offset:]
    shown: dict[str, str] = {}
    room = _PART
    for name, block in blocks:
        text = readable(block[: 4 * _PART])
        if (room := room - len(text) - 12) < 0 and shown:
            break
        shown[name] = clip(text, _PART)
    return without_empty(
        title=post.name,
        status=post.status,
        url=post.link,
        version=post.version,
        excerpt=html.unescape(post.excerpt.raw),
        blocks=shown,
        next_offset=offset + len(shown) if len(shown) < len(blocks) else None,
    )
