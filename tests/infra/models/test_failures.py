"""Every provider's errors fall into one set of classes, and none shows a secret."""

import socket
import time
import traceback
from email.utils import formatdate

import pytest

from bridle import Fault
from bridle_infra.models import Gateway
from tests.infra.models.caller import Caller, parse_provider
from tests.support.provider import Fail, Provider, Raw, Say, chunk


def error(message, **fields):
    return {"error": {"message": message, **fields}}


QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("status", "body", "fault"),
    [
        (401, error("Incorrect API key provided", code="invalid_api_key"), Fault.AUTH),
        (400, [error("API key not valid. Please pass a valid API key.", code=400)], Fault.AUTH),
        (403, {"message": "The security token included in the request is invalid."}, Fault.AUTH),
        (
            429,
            error("Rate limit reached. Add a payment method.", code="rate_limit_exceeded"),
            Fault.RATE_LIMITED,
        ),
        (429, error(QUOTA, status="RESOURCE_EXHAUSTED"), Fault.RATE_LIMITED),
        (429, {"message": "Too many input tokens per minute."}, Fault.RATE_LIMITED),
        (429, error(QUOTA, type="insufficient_quota"), Fault.OUT_OF_CREDIT),
        (400, error("Your credit balance is too low to access the Anthropic API."), Fault.OUT_OF_CREDIT),
        (402, error("Payment required"), Fault.OUT_OF_CREDIT),
        (400, error("Too long.", code="context_length_exceeded"), Fault.CONTEXT_OVERFLOW),
        (400, error("prompt is too long: 210000 tokens > 200000 maximum"), Fault.CONTEXT_OVERFLOW),
        (400, error("The input token count (2000000) exceeds the maximum"), Fault.CONTEXT_OVERFLOW),
        (400, {"message": "Input is too long for requested model."}, Fault.CONTEXT_OVERFLOW),
        (400, error("The response was filtered", code="content_filter"), Fault.CONTENT_FILTERED),
        (404, error("model: claude-9", type="not_found_error"), Fault.UNKNOWN_MODEL),
        (400, {"message": "The provided model identifier is invalid."}, Fault.UNKNOWN_MODEL),
        (404, "<html>Not found</html>", Fault.UNKNOWN_MODEL),
        (422, {"detail": [{"msg": "Field required"}]}, Fault.INVALID_REQUEST),
        (504, "", Fault.TIMEOUT),
        (529, error("Overloaded", type="overloaded_error"), Fault.UNAVAILABLE),
        (502, "<html>Bad gateway</html>", Fault.UNAVAILABLE),
    ],
)
async def test_errors_are_classified_and_cost_nothing(caller, provider, status, body, fault):
    provider.script(Fail(status, body=body))
    failure = await caller.failure()
    assert failure.fault is fault
    assert failure.message.startswith("mine/m: ") and "<html>" not in failure.message
    usage = caller.usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost, usage.error) == (0, 0, 0, fault.value)
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("reported", "fault"),
    [
        ({"code": 429, "message": "Busy"}, Fault.RATE_LIMITED),
        ({"code": 402, "message": "Pay"}, Fault.OUT_OF_CREDIT),
        ({"type": "rate_limit_error"}, Fault.RATE_LIMITED),
        ({"type": "not_found_error"}, Fault.UNKNOWN_MODEL),
        ({"code": "invalid_base64_image"}, Fault.INVALID_REQUEST),
        ({"code": "bio_policy"}, Fault.CONTENT_FILTERED),
        ({"message": "This model's maximum context length is 4096 tokens"}, Fault.CONTEXT_OVERFLOW),
    ],
)
async def test_an_error_in_mid_stream_is_classified_too(caller, provider, reported, fault):
    provider.script(Raw(chunk({"content": "One"}), {"error": reported}))
    assert (await caller.failure()).fault is fault


@pytest.mark.parametrize(
    ("step", "seconds"),
    [
        (Fail(429, retry_after=7), 7),
        (Fail(429, retry_after=2, headers={"retry-after-ms": "1500"}), 1.5),
        (Fail(503, retry_after="Wed, 21 Oct 2015 07:28:00 GMT"), 0),
        (Fail(429, body=error(QUOTA, details=[{"retryDelay": "12s"}])), 12),
        (Fail(429, retry_after="nan"), None),
        (Fail(429, retry_after="-3"), None),
    ],
)
async def test_retry_after(caller, provider, step, seconds):
    provider.script(step)
    assert (await caller.failure()).retry_after == seconds


async def test_retry_after_as_a_date(caller, provider):
    provider.script(Fail(429, retry_after=formatdate(time.time() + 60, usegmt=True)))
    assert (await caller.failure()).retry_after == pytest.approx(60, abs=3)


@pytest.mark.parametrize("echo", [Caller.KEY, f"Bearer%20{Caller.KEY}", Caller.KEY[:-3], "sk-ten*****2b1c"])
async def test_a_refused_key_names_the_remedy_and_is_not_echoed(caller, provider, echo):
    provider.script(Fail(401, body=error(f"The key '{echo}' was revoked.\x00")))
    failure = await caller.failure()
    assert "PUT /v1/providers/mine" in failure.message and 'The key [hidden] was revoked."' in failure.message
    assert "sk-ten" not in "".join(traceback.format_exception(failure)) and failure.__context__ is None


async def test_the_key_does_not_follow_a_redirect(caller, provider):
    async with Provider() as elsewhere:
        provider.script(Fail(307, headers={"Location": f"{elsewhere.url}/chat/completions"}))
        assert "redirect" in (await caller.failure()).message
        assert elsewhere.requests == []


async def test_an_unreachable_provider(gateway):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        for host in (f"127.0.0.1:{not_listening.getsockname()[1]}", "nowhere.test"):
            caller = Caller(gateway, {"kind": "openai", "base_url": f"http://{host}/v1"})
            failure = await caller.failure()
            assert failure.fault is Fault.UNAVAILABLE and "could not be reached" in failure.message
            assert caller.usage.cost == 0


async def test_a_private_address_is_refused_unless_it_is_listed(guarded_gateway, provider):
    failure = await Caller(guarded_gateway, {"kind": "openai", "base_url": provider.url}).failure()
    assert failure.fault is Fault.DESTINATION_REFUSED and "BRIDLE_ALLOWED_PRIVATE_HOSTS" in failure.message
    assert provider.requests == []


async def test_the_operators_provider_is_trusted_and_stays_private(guarded, provider):
    settings = {
        "kind": "openai",
        "base_url": provider.url,
        "api_key": "sk-operator-123456",
        "models": {"m": {}},
    }
    gateway = await Gateway.open(guarded, platform=[parse_provider(settings)])
    caller = Caller(gateway, None, name="platform")
    provider.script(Say("Hi"), Fail(401, body=error(f"org-acme at {provider.url}: sk-operator-123456")))
    assert (await caller.ask()).text == "Hi" and caller.usage.platform
    message = (await caller.failure()).message
    await gateway.close()
    assert "Tell the operator" in message
    assert not any(secret in message for secret in ("sk-", "127.0.0.1", "org-acme"))


@pytest.mark.parametrize(
    ("status", "advice", "transient"),
    [
        (500, "false", False),
        (429, "false", False),
        (400, "true", True),
        (500, "?", True),
        (402, "true", False),
    ],
)
async def test_a_provider_may_say_whether_to_try_again(caller, provider, status, advice, transient):
    provider.script(Fail(status, headers={"X-Should-Retry": advice}))
    assert (await caller.failure()).transient is transient
