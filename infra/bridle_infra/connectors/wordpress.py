"""A WordPress site, through its REST API and an application password."""

import html
import re
from hashlib import sha256
from typing import Any, Literal, NamedTuple, TypeVar

import aiohttp
import msgspec
from pydantic import Field, field_validator

from bridle import OutcomeUnknown, ToolError
from bridle_infra.connectors.json_api import JsonApi, Reply
from bridle_infra.connectors.kind import BaseUrl, BasicUser, ConnectionKind, Token, travels_in_the_clear
from bridle_infra.outbound import Outbound

T = TypeVar("T")
PostType = Literal["post", "page"]

_ANY_STATUS = "publish,future,draft,pending,private"
_LISTED = "id,status,link,title.raw,modified_gmt"
_WHOLE = f"{_LISTED},slug,date_gmt,password,content.raw,excerpt.raw,permalink_template,generated_slug,_links"


class WordPressConnection(ConnectionKind):
    """A site, and an application password of one of its users."""

    kind: Literal["wordpress"]
    base_url: BaseUrl = Field(description="The site's address.")
    username: BasicUser
    password: Token = Field(None, description="An application password, from the user's profile.")

    destination_fields = ("base_url", "username")

    def missing_secrets(self) -> list[str]:
        return [] if self.password else ["password"]

    @field_validator("base_url")
    @classmethod
    def _site(cls, url: str) -> str:
        if travels_in_the_clear(url):
            raise ValueError("use https://, since the password goes with every request")
        return re.sub(r"/(wp-admin|wp-json|wp-login\.php|index\.php)(/.*)?$", "", url)

    async def check(self, outbound: Outbound) -> None:
        user = await WordPress(outbound, self).get("users/me", _User)
        if not user.capabilities.get("edit_posts"):
            raise ToolError("This WordPress user may not write posts. Give it the Editor role.")


class _User(msgspec.Struct):
    capabilities: dict[str, Any]


class _Source(msgspec.Struct, frozen=True):
    raw: str = ""


class Post(msgspec.Struct, frozen=True):
    """A listed post has only the fields that lack a default. The dates are in UTC, with no zone."""

    id: int
    status: str
    link: str
    title: _Source
    modified_gmt: str | None
    content: _Source = _Source()
    excerpt: _Source = _Source()
    slug: str = ""
    password: str = ""
    date_gmt: str | None = None
    permalink_template: str = ""
    generated_slug: str = ""
    links: dict[str, Any] = msgspec.field(name="_links", default_factory=dict)

    @property
    def name(self) -> str:
        return html.unescape(self.title.raw)

    @property
    def version(self) -> str:
        """WordPress's own stamp counts in seconds, so two edits can share it."""
        shown = (self.status, self.title, self.content, self.excerpt, self.slug, self.date_gmt)
        return sha256(msgspec.json.encode((*shown, self.modified_gmt, bool(self.password)))).hexdigest()[:16]

    @property
    def permalink(self) -> str:
        """Where it is, or will be once it is published. WordPress adds a number to a slug that is taken."""
        return (
            re.sub("%(post|page)name%", lambda _: self.slug or self.generated_slug, self.permalink_template)
            or self.link
        )

    def allows(self, action: Literal["publish", "unfiltered-html"]) -> bool:
        """Whether the connection's user may."""
        return f"wp:action-{action}" in self.links


class Listing(NamedTuple):
    """`withheld` counts the posts of this page that the connection's user may not edit."""

    posts: list[Post]
    withheld: int
    more: bool


class WordPress(JsonApi):
    """It names routes in the query, which works whatever the site's permalinks are."""

    def __init__(self, outbound: Outbound, connection: WordPressConnection, type: PostType = "post") -> None:
        password = connection.secrets()["password"]
        login = aiohttp.encode_basic_auth(connection.username, password)
        secrets = (password, login.removeprefix("Basic "))
        super().__init__(
            outbound, "WordPress", connection.base_url, headers={"Authorization": login}, secrets=secrets
        )
        self._posts = f"{type}s"

    async def get(self, route: str, shape: type[T], **params: str) -> T:
        return self.shaped((await self._ask(route, params)).body, shape)

    async def post(self, post_id: int) -> Post:
        return await self.get(f"{self._posts}/{post_id}", Post, _fields=_WHOLE)

    async def posts(
        self, count: int, *, offset: int = 0, status: str | None = None, **filters: str
    ) -> Listing:
        """The last to be changed come first."""
        paging = {"per_page": str(count), "offset": str(offset), "orderby": "modified"}
        query = {"status": status or _ANY_STATUS, "_fields": _LISTED, **paging, **filters}
        reply = await self._ask(self._posts, query)
        posts, total = self.shaped(reply.body, list[Post]), reply.headers.get("X-WP-Total", "")
        # WordPress drops what the user may not edit after it has cut the page, so a short one is no last one.
        left = int(total) - offset if re.fullmatch("[0-9]{1,15}", total) else None
        if left is None:
            return Listing(posts, 0, more=len(posts) == count)
        return Listing(posts, max(min(left, count) - len(posts), 0), more=left > count)

    async def save(self, post_id: int | None, fields: dict[str, str | None]) -> Post:
        """Change a post, or with no id make one. See `write`."""
        route = f"/wp/v2/{self._posts}" + (f"/{post_id}" if post_id else "")
        body = await self.write("/", {"rest_route": route, "_fields": _WHOLE}, json=fields)
        try:
            return msgspec.convert(body, Post)
        except msgspec.ValidationError:
            raise OutcomeUnknown("WordPress did not answer with the post.") from None

    def refusal(self, reply: Reply) -> ToolError:
        code = reply.body.get("code") if isinstance(reply.body, dict) else None
        status, said = reply.status, reply.message
        match reply.body:
            # Asking for drafts without a login or the right is a bad parameter, with the real status inside.
            case {
                "data": {
                    "details": {"status": {"code": "rest_forbidden_status", "data": {"status": int(status)}}}
                }
            }:
                said = f"This user may not edit {self._posts}."
        if status == 401:
            return ToolError(
                "WordPress does not accept the login. Its application password is wrong or was revoked, "
                "or the site's server drops the Authorization header. An owner should save a new one."
            )
        if code == "rest_post_invalid_id":
            return ToolError(f"None of the site's {self._posts} has that id. Check the id and the `type`.")
        if status == 403 and code:
            return ToolError(
                f"WordPress refused: {self.quote(said)} The connection's user needs a role that may."
            )
        if reply.status in (403, 404) and not code:
            return ToolError(
                f"The site answered {reply.status} in place of WordPress. "
                "Check the connection's URL, and that no firewall or plugin blocks the REST API."
            )
        return super().refusal(reply)

    async def _ask(self, route: str, params: dict[str, str]) -> Reply:
        return await self.read_reply("/", {"rest_route": f"/wp/v2/{route}", "context": "edit", **params})
