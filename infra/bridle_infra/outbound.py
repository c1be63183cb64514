"""The one guard on every destination that a tenant or a model supplies."""

import socket
from collections.abc import Container, Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

_USER_AGENT = "Bridle/0.1"
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


class DestinationRefused(Exception):
    """The destination is private and the operator has not listed it."""

    def __init__(self, host: str, port: int) -> None:
        super().__init__(
            f"{host}:{port} is not a public address. "
            "To allow it, the operator adds it to BRIDLE_ALLOWED_PRIVATE_HOSTS."
        )


def parse_host(entry: str) -> tuple[str, int | None]:
    """Read `host`, `host:port`, `::1` or `[::1]:port`. Anything else is a `ValueError`."""
    parts = urlsplit(f"//[{entry}]" if entry.count(":") > 1 and "[" not in entry else f"//{entry}")
    if not parts.hostname or parts.path or parts.username:
        raise ValueError(f"{entry!r} is not a host or host:port")
    return parts.hostname, parts.port


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        # Several kinds of IPv6 address carry an IPv4 one, which is where the packets end up.
        if address in _NAT64:
            return is_public(IPv4Address(int(address) & 0xFFFFFFFF))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(inner)
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast


@dataclass(frozen=True)
class Fetched:
    """`truncated` says that the body went on past the cap."""

    url: str
    status: int
    headers: dict[str, str]
    content_type: str
    charset: str | None
    body: bytes
    truncated: bool
    redirects: tuple[str, ...]


class Outbound(AbstractResolver):
    """Connects only to addresses that it has checked, so a name cannot change its answer in between.

    `trusted` lifts the check, for destinations that the operator configured.
    """

    def __init__(
        self, allowed: Iterable[str] = (), *, resolver: AbstractResolver | None = None, trusted: bool = False
    ) -> None:
        self._allowed = {parse_host(entry) for entry in allowed}
        self._trusted = trusted
        self._resolver = resolver or aiohttp.ThreadedResolver()
        # Tenants share this session, so it keeps no cookies. Each caller sets its own timeouts.
        self.http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=self),
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(self._check_literal,),
            headers={"User-Agent": _USER_AGENT},
        )

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        """The addresses of `host` that may be reached. Protocols other than HTTP connect to these."""
        try:
            found = await self._resolver.resolve(host, port, family)
        except UnicodeError:  # An empty or overlong label, which callers should see as any unknown name.
            raise socket.gaierror(socket.EAI_NONAME, "Not a valid host name") from None
        permitted = [each for each in found if self._permits(host, each["host"], port)]
        if not permitted:
            raise DestinationRefused(host, port)
        return permitted

    async def fetch(
        self,
        url: str,
        *,
        max_bytes: int,
        timeout: float = 15,
        follow: bool = True,
        only: Container[str] | None = None,
    ) -> Fetched:
        """GET with no credentials, through up to five redirects. The cap counts bytes after decompression.

        With `only`, a body of another media type is not read.
        It raises `DestinationRefused`, `TimeoutError` or `aiohttp.ClientError`.
        """
        async with self.http.get(
            url, timeout=aiohttp.ClientTimeout(total=timeout), allow_redirects=follow, max_redirects=6
        ) as reply:
            body = bytearray()
            wanted = only is None or reply.content_type in only
            while wanted and len(body) <= max_bytes and (chunk := await reply.content.read(1 << 16)):
                body += chunk
            return Fetched(
                url=str(reply.url),
                status=reply.status,
                headers={name.lower(): ", ".join(reply.headers.getall(name)) for name in reply.headers},
                content_type=reply.content_type,
                charset=reply.charset,
                body=bytes(body[:max_bytes]),
                truncated=len(body) > max_bytes,
                redirects=tuple(str(hop.url) for hop in reply.history),
            )

    async def close(self) -> None:
        await self.http.close()
        await self._resolver.close()

    def _permits(self, host: str, address: str, port: int) -> bool:
        listed = {(name, at) for name in (host.lower().rstrip("."), address) for at in (port, None)}
        if self._trusted or not listed.isdisjoint(self._allowed):
            return True
        try:
            return is_public(ip_address(address))
        except ValueError:
            return False

    async def _check_literal(
        self, request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """aiohttp skips the resolver for a host that looks like an address. This runs on every hop."""
        if request.url.scheme not in ("http", "https"):  # aiohttp lets `//host` by, and then asserts.
            raise aiohttp.NonHttpUrlClientError(request.url)
        host, port = request.url.raw_host or "", request.url.port or 0
        if (":" in host or host.replace(".", "").isdigit()) and not self._permits(host, host, port):
            raise DestinationRefused(host, port)
        return await handler(request)
