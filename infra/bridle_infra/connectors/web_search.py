"""Web search, through Brave's API or a SearXNG instance."""

import html
import re
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import aiohttp
import msgspec
from pydantic import model_validator

from bridle import ToolError
from bridle_infra.connectors.json_api import JsonApi, Reply
from bridle_infra.connectors.kind import BaseUrl, BasicUser, ConnectionKind, Token
from bridle_infra.outbound import Outbound

Period = Literal["day", "week", "month", "year"]

_HIGHLIGHT = re.compile(r"</?(?:strong|b)>")


@dataclass(frozen=True)
class Query:
    text: str
    page: int = 1
    period: Period | None = None
    news: bool = False
    locale: str | None = None


class Hit(NamedTuple):
    title: str
    url: str
    snippet: str
    date: str


class Hits(NamedTuple):
    """`more` is None if the service does not say. `note` is what a reader must know to trust them."""

    hits: list[Hit]
    more: bool | None = None
    note: str = ""


class SearchConnection(ConnectionKind):
    @abstractmethod
    async def search(self, outbound: Outbound, query: Query) -> Hits: ...

    async def check(self, outbound: Outbound) -> None:
        await self.search(outbound, Query("marketing"))


class BraveConnection(SearchConnection):
    """A key for the Brave Search API."""

    kind: Literal["brave"]
    api_key: Token = None
    base_url: BaseUrl = "https://api.search.brave.com"

    destination_fields = ("base_url",)

    def missing_secrets(self) -> list[str]:
        return [] if self.api_key else ["api_key"]

    async def search(self, outbound: Outbound, query: Query) -> Hits:
        if len(query.text.split()) > 50:
            raise ToolError("Brave takes at most 50 words. Shorten the query.")
        key = self.secrets()["api_key"]
        api = _Brave(
            outbound, "Brave Search", self.base_url, headers={"X-Subscription-Token": key}, secrets=[key]
        )
        # `offset` counts pages. A spell check would swap a brand's name for a common word.
        params = {"q": query.text, "count": "10", "offset": str(query.page - 1), "spellcheck": "false"}
        params |= {"freshness": f"p{query.period[0]}"} if query.period else {}
        language, _, country = (query.locale or "").partition("-")
        note = ""
        if query.locale:
            params["search_lang"] = _BRAVE_LANGUAGES.get(query.locale.lower()) or _BRAVE_LANGUAGES.get(
                language, language
            )
            # It takes no country to mean the US, and refuses one that it does not list.
            params["country"] = country if country in _BRAVE_COUNTRIES.split() else "ALL"
            if country and country != params["country"]:
                note = f"Brave cannot search from {country}, so these are from all countries."
        if not query.news:
            params |= {"result_filter": "web,query", "text_decorations": "false"}
        body = await api.read(f"/res/v1/{'news' if query.news else 'web'}/search", params)
        reply = api.shaped(body, _BraveReply)
        hits = [
            Hit(_plain(each.title), each.url or "", _plain(each.description), (each.page_age or "")[:10])
            for each in (reply.web.results if reply.web else reply.results)
        ]
        return Hits(hits, reply.query.more_results_available if reply.query else None, note)


class SearxngConnection(SearchConnection):
    """A SearXNG instance with its JSON format switched on. The login is for a proxy in front of it."""

    kind: Literal["searxng"]
    base_url: BaseUrl
    username: BasicUser | None = None
    password: Token = None

    destination_fields = ("base_url", "username")

    def missing_secrets(self) -> list[str]:
        return ["password"] if self.username and self.password is None else []

    @model_validator(mode="after")
    def _password_has_a_user(self) -> Self:
        if self.password is not None and not self.username:
            raise ValueError("a password needs a username")
        return self

    async def search(self, outbound: Outbound, query: Query) -> Hits:
        password = self.secrets().get("password", "")
        login = aiohttp.encode_basic_auth(self.username, password) if self.username else ""
        headers = {"Authorization": login} if login else {}
        base_url = self.base_url.removesuffix("/search")
        api = _Searxng(
            outbound, "SearXNG", base_url, headers=headers, secrets=filter(None, (password, login))
        )
        # A leading ! or : would pick an engine, a language or a redirect.
        params = {"q": re.sub(r"(?<!\S)[!:<]+", "", query.text), "format": "json", "pageno": str(query.page)}
        params["categories"] = "news" if query.news else "general"
        params |= {"time_range": query.period} if query.period else {}
        params |= {"language": query.locale} if query.locale else {}
        reply = api.shaped(await api.read("/search", params), _SearxngReply)
        silent = api.quote(", ".join(": ".join(map(str, each)) for each in reply.unresponsive_engines))
        if silent and not reply.results:  # It answers 200 then, which would read as "nobody mentions you".
            raise ToolError(
                f"SearXNG found nothing, but some of its engines failed ({silent}). Try again later."
            )
        hits = [
            Hit(each.title or "", each.url, each.content or "", (each.publishedDate or "")[:10])
            for each in reply.results
            if each.url
        ]
        return Hits(hits, note=f"Some engines failed ({silent})." if silent else "")


_BRAVE_COUNTRIES = (
    "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT RU SA SE TR TW "
    "US ZA"
)
_BRAVE_LANGUAGES = {
    "ja": "jp",
    "no": "nb",
    "pt": "pt-pt",
    "pt-br": "pt-br",
    "zh": "zh-hans",
    "zh-tw": "zh-hant",
    "zh-hk": "zh-hant",
}


class _Result(msgspec.Struct):
    url: str | None = None
    title: str | None = None
    description: str | None = None
    page_age: str | None = None
    content: str | None = None
    publishedDate: str | None = None


class _BraveSection(msgspec.Struct):
    results: list[_Result] = []
    more_results_available: bool | None = None


class _BraveReply(msgspec.Struct):
    """News is at the top. `web` is left out when nothing is found."""

    type: str
    results: list[_Result] = []
    web: _BraveSection | None = None
    query: _BraveSection | None = None


class _SearxngReply(msgspec.Struct):
    results: list[_Result]
    unresponsive_engines: list[list[Any]] = []


class _Brave(JsonApi):
    # The smallest plan allows one request a second, and a model often asks several at once.
    attempts = 6

    def refusal(self, reply: Reply) -> ToolError:
        code = reply.error.get("code")
        if code == "SUBSCRIPTION_TOKEN_INVALID":
            return ToolError("Brave Search does not accept the API key. An owner should save a new one.")
        if code in ("QUOTA_LIMITED", "USAGE_LIMIT_EXCEEDED") or reply.status == 402:
            return ToolError("The Brave Search plan's quota is used up. Raise it, or wait until it renews.")
        if code == "VALIDATION":
            return ToolError("Brave Search refused the query. If it has a `locale`, try without.")
        if reply.status == 429:
            # The header lists each window's wait, the shortest first.
            wait = reply.headers.get("X-RateLimit-Reset", "").partition(",")[0].strip()
            seconds = float(wait) if wait.isdecimal() and len(wait) < 9 else 1
            return ToolError(
                "Brave Search is limiting requests.", transient=True, retry_after=max(seconds, 1)
            )
        return super().refusal(reply)


class _Searxng(JsonApi):
    def refusal(self, reply: Reply) -> ToolError:
        if reply.status == 403:
            return ToolError(
                "SearXNG refuses to answer in JSON. Add json to search.formats in its settings.yml."
            )
        if reply.status == 429:
            return ToolError(
                "SearXNG is limiting requests. Add Bridle's address to pass_ip in its limiter.toml.",
                transient=True,
                retry_after=reply.retry_after,
            )
        return super().refusal(reply)


def _plain(text: str | None) -> str:
    return html.unescape(_HIGHLIGHT.sub("", text or ""))
