"""A busy node reads its streams at a beat. Nothing may be lost or left waiting, with or without TLS."""

import asyncio
import ssl

import pytest
import trustme

from bridle_infra.models.gathering import BUSY_STREAMS, CAN_GATHER
from tests.support.client import admin_of, eventually, onboard, texts, types
from tests.support.process import Server
from tests.support.provider import Call, Provider, Raw, Say, chunk

AUTHORITY = trustme.CA()
WORDS = [f"w{n} " for n in range(150)]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("busy")
    AUTHORITY.cert_pem.write_to_path(folder / "authority.pem")
    with Server(folder, variables={"SSL_CERT_FILE": str(folder / "authority.pem")}) as running:
        yield running


@pytest.fixture(params=["http", "https"])
async def provider(request):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    AUTHORITY.issue_cert("127.0.0.1").configure_cert(tls)
    async with Provider(tls if request.param == "https" else None) as running:
        yield running


@pytest.fixture
async def tenant(http, node, provider):
    """Its node is busy with other replies, which go on only when the test is over."""
    tenant, over = await onboard(admin_of(http, node), provider), asyncio.Event()
    provider.script(*[Say("Busy for now.", hold=over)] * BUSY_STREAMS)
    others = [await tenant.run("lab", background=True) for _ in range(BUSY_STREAMS)]

    async def all_are_streaming():
        return len(provider.requests) == BUSY_STREAMS

    await eventually(all_are_streaming)
    provider.requests.clear()
    yield tenant
    over.set()
    assert {(await tenant.wait(run))["output"] for run in others} == {"Busy for now."}


async def test_replies_come_whole_in_fewer_events(tenant, provider):
    provider.script(Call(("echo", {"text": "ping"})), Say(WORDS, pace=0.002))

    async with tenant.stream_run("lab") as stream:
        events = await stream.until()

    assert texts(events) == ["".join(WORDS)]
    assert (events[2]["result"], events[-1]["run"]["usage"]["output_tokens"]) == ("ping", 3 + len(WORDS))
    assert not CAN_GATHER or sum(each.type == "text.delta" for each in events) < len(WORDS) * 2 // 3


async def test_words_before_a_silence_do_not_wait_for_its_end(tenant, provider):
    provider.script(Say("One two three four", pace=0.002, hold=(hold := asyncio.Event()), hold_after=3))

    async with tenant.stream_run("lab") as stream:
        while "three" not in (await stream.until("text.delta"))["text"]:
            pass
        hold.set()
        assert texts(await stream.until()) == ["One two three four"]


@pytest.mark.parametrize("then", ["cut", "end"])
async def test_a_reply_counts_if_its_connection_drops_right_after_it(tenant, provider, then):
    frames = [*(chunk({"content": word}) for word in WORDS[:3]), chunk(finish="stop")]
    provider.script(Raw(*frames, pace=0.001, then=then))

    assert (await tenant.run("lab"))["output"] == "".join(WORDS[:3])
    assert len(provider.requests) == 1


async def test_a_reply_that_is_cut_is_tried_again(tenant, provider):
    provider.script(Say(WORDS, pace=0.001, cut_after=4), "A whole answer.")

    async with tenant.stream_run("lab") as stream:
        events = await stream.until()

    assert "text.reset" in types(events) and texts(events) == ["A whole answer."]


async def test_a_cancel_between_beats_leaves_the_next_call_unharmed(tenant, provider):
    provider.script(Say(WORDS * 100, pace=0.002), "After it.")

    async with tenant.stream_run("lab") as stream:
        started = await stream.until("run.started")
        await stream.until("text.delta")
        await tenant.post(f"/v1/runs/{started['run_id']}/cancel")
        assert (await stream.until())[-1].type == "run.cancelled"

    await provider.requests[0].closed_early.wait()
    assert (await tenant.run("lab"))["output"] == "After it."
