"""The outbound guard. Addresses are judged through `resolve`; only our own servers are connected to."""

import gzip
import socket
from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver
from aiohttp.test_utils import RawTestServer

from bridle_infra.outbound import DestinationRefused, Outbound, parse_host


class FakeResolver(AbstractResolver):
    def __init__(self, *addresses):
        self.addresses = addresses

    async def resolve(self, host, port=0, family=socket.AF_INET):
        host.encode("idna")  # As the real one does.
        common = {"hostname": host, "port": port, "proto": 0, "flags": socket.AI_NUMERICHOST}
        return [
            {**common, "host": address, "family": socket.AF_INET6 if ":" in address else socket.AF_INET}
            for address in self.addresses
        ]

    async def close(self):
        pass


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def guard(stack):
    """Makes guards for which every name resolves to `addresses`."""

    def guard(*allowed, addresses=("127.0.0.1",), trusted=False):
        outbound = Outbound(allowed, resolver=FakeResolver(*addresses), trusted=trusted)
        stack.push_async_callback(outbound.close)
        return outbound

    return guard


@pytest.fixture
def serve(stack):
    async def serve(**response):
        async def handle(request):
            server.requests.append(request)
            return web.Response(**response)

        server = await stack.enter_async_context(RawTestServer(handle, host="127.0.0.1"))
        server.requests = []
        return server

    return serve


@pytest.mark.parametrize("host", ["a..test", f"{'a' * 70}.test"])
async def test_a_name_that_dns_cannot_hold_is_an_unknown_name(guard, host):
    with pytest.raises(aiohttp.ClientError):
        await guard().fetch(f"http://{host}", max_bytes=1)


PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1
255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1
2002:a00:1:: nonsense"""


@pytest.mark.parametrize("address", PRIVATE.split())
async def test_a_name_that_resolves_to_a_private_address_is_refused(guard, address):
    with pytest.raises(DestinationRefused, match="BRIDLE_ALLOWED_PRIVATE_HOSTS"):
        await guard(addresses=[address]).resolve("site.test", 443)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
async def test_only_the_public_addresses_of_a_name_are_kept(guard, address):
    found = await guard(addresses=["10.0.0.1", address]).resolve("site.test", 443)
    assert [each["host"] for each in found] == [address]


@pytest.mark.parametrize(
    ("entry", "permitted"),
    [
        ("site.test", True),
        ("SITE.test:25", True),
        ("10.0.0.1", True),
        ("10.0.0.1:25", True),
        ("site.test:26", False),
        ("other.test", False),
        ("test", False),
    ],
)
async def test_the_operator_lists_hosts_or_hosts_with_ports(guard, entry, permitted):
    resolving = guard(entry, addresses=["10.0.0.1"]).resolve("Site.test.", 25)
    if permitted:
        assert await resolving
    else:
        with pytest.raises(DestinationRefused):
            await resolving


def test_list_entries():
    assert [parse_host(entry) for entry in ("::1", "[::1]:25")] == [("::1", None), ("::1", 25)]
    for entry in ("", "http://site.test", "site.test/path", "user@site.test", "site.test:port"):
        with pytest.raises(ValueError):
            parse_host(entry)


@pytest.mark.parametrize(
    "host",
    ["site.test", "127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "[::ffff:127.0.0.1]"],
)
async def test_no_spelling_of_loopback_is_connected_to(guard, serve, host):
    server = await serve()
    with pytest.raises((DestinationRefused, aiohttp.InvalidURL)):
        await guard().fetch(f"http://{host}:{server.port}/", max_bytes=10)
    assert server.requests == []


async def test_a_trusted_guard_connects_anyway(guard, serve):
    server = await serve(text="Hi")
    assert (await guard(trusted=True).fetch(f"http://127.0.0.1:{server.port}/", max_bytes=10)).body == b"Hi"


@pytest.mark.parametrize("host", ["inner.test", "127.0.0.1"])
async def test_each_redirect_is_checked(guard, serve, host):
    inner = await serve(text="Inside")
    outer = await serve(status=302, headers={"Location": f"http://{host}:{inner.port}/"})
    start, listed = f"http://outer.test:{outer.port}/", f"outer.test:{outer.port}"
    with pytest.raises(DestinationRefused):
        await guard(listed).fetch(start, max_bytes=10)
    assert inner.requests == []
    fetched = await guard(listed, f"{host}:{inner.port}").fetch(start, max_bytes=10)
    assert (fetched.body, fetched.redirects) == (b"Inside", (start,))


async def test_redirects_end(guard, serve):
    server = await serve(status=302, headers={"Location": "/again"})
    with pytest.raises(aiohttp.TooManyRedirects):
        await guard("site.test").fetch(f"http://site.test:{server.port}/", max_bytes=10)
    assert len(server.requests) == 6


async def test_no_cookie_is_kept(guard, serve):
    server, outbound = await serve(headers={"Set-Cookie": "session=tenant-one"}), guard("site.test")
    for _ in range(2):
        await outbound.fetch(f"http://site.test:{server.port}/", max_bytes=10)
    assert "Cookie" not in server.requests[1].headers


@pytest.mark.parametrize(("size", "truncated"), [(1000, False), (1001, True), (20_000_000, True)])
async def test_the_size_cap_counts_bytes_after_decompression(guard, serve, size, truncated):
    server = await serve(body=gzip.compress(b"x" * size, 1), headers={"Content-Encoding": "gzip"})
    fetched = await guard("site.test").fetch(f"http://site.test:{server.port}/", max_bytes=1000)
    assert (len(fetched.body), fetched.truncated) == (1000, truncated)


async def test_the_time_cap(guard):
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(TimeoutError):
        await guard("site.test").fetch(
            f"http://site.test:{mute.getsockname()[1]}/", max_bytes=10, timeout=0.1
        )


@pytest.mark.parametrize("start", ["//", "ws://", "tcp://"])
async def test_a_url_of_no_scheme_or_another_is_refused(guard, start):
    with pytest.raises(aiohttp.NonHttpUrlClientError):
        await guard(addresses=()).fetch(f"{start}a.example", max_bytes=1)
