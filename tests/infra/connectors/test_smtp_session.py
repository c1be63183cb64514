import asyncio
import socket
import ssl

import pytest
import trustme
from aiohttp.abc import AbstractResolver

from bridle import OutcomeUnknown, ToolError
from bridle_infra.connectors import Address, Letter, SmtpConnection, SmtpSession
from bridle_infra.outbound import Outbound
from tests.support.mailbox import Mailbox

LOGIN = ("acme", "hünter2-secret")
LETTER = Letter(Address("news@acme.example"), "Hello", "One\n.\n.two\n..\nMAIL FROM:<x@example.com>")
ANN = "ann@example.com"

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


class Names(AbstractResolver):
    """Only this knows mail.test, so a client that looked the name up itself would fail."""

    async def resolve(self, host, port=0, family=socket.AF_UNSPEC):
        if host == "typo.test":
            raise socket.gaierror(socket.EAI_NONAME, "Unknown name")
        return [{"hostname": host, "host": "127.0.0.1", "port": port, "family": socket.AF_INET}]

    async def close(self):
        pass


@pytest.fixture
async def outbound():
    outbound = Outbound(["mail.test", "other.test"], resolver=Names())
    yield outbound
    await outbound.close()


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context for mail.test, from an authority that clients trust."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("mail.test").configure_cert(context)
    return context


def to(mailbox, **changes):
    return SmtpConnection(**{**mailbox.connection, "host": "mail.test", **changes})


async def refusal(connection, outbound, **timeouts):
    with pytest.raises(ToolError) as raised:
        async with SmtpSession(connection, outbound, **timeouts) as session:
            await session.open()
            await session.send(LETTER, ANN)
    return raised.value


@pytest.mark.parametrize("security", ["starttls", "tls", "none"])
async def test_it_logs_in_and_sends_the_text_unchanged(outbound, tls, security):
    async with Mailbox(security=security, tls=tls, login=LOGIN) as mailbox:
        await to(mailbox).check(outbound)
        assert (mailbox.logins, mailbox.mails) == (1, [])
        async with SmtpSession(to(mailbox), outbound) as session:
            await session.open()
            message_id = await session.send(LETTER, ANN)
    [mail] = mailbox.mails
    assert mail.text == "One\n.\n.two\n..\nMAIL FROM:<x@example.com>\n"
    assert (mail.message["Message-ID"], mail.encrypted) == (message_id, security != "none")


@pytest.mark.parametrize("security", ["starttls", "tls"])
async def test_the_certificate_must_be_trusted_and_for_the_hosts_name(outbound, tls, security, monkeypatch):
    async with Mailbox(security=security, tls=tls, login=LOGIN) as mailbox:
        misnamed = await refusal(to(mailbox, host="other.test"), outbound)
        monkeypatch.delenv("SSL_CERT_FILE")
        untrusted = await refusal(to(mailbox), outbound)
    for error in (misnamed, untrusted):
        assert "certificate is not valid" in error.message
        assert not error.transient
    assert mailbox.logins == 0


@pytest.mark.parametrize(
    ("security", "cause"), [("starttls", "does not offer STARTTLS"), ("tls", "handshake")]
)
async def test_it_never_falls_back_to_plain_text(outbound, security, cause):
    async with Mailbox(login=LOGIN) as mailbox:
        error = await refusal(to(mailbox, security=security), outbound)
    assert cause in error.message
    assert (error.transient, mailbox.logins, mailbox.mails) == (False, 0, [])


async def test_a_refused_login_is_final_and_repeats_nothing_that_the_server_quotes(outbound):
    async with Mailbox(login=LOGIN) as mailbox:
        error = await refusal(to(mailbox, password="wrong"), outbound)
    assert error.message.endswith("It refused the login with 535. Check `username` and `password`.")
    assert not error.transient


async def test_a_server_without_a_login_says_so(outbound):
    async with Mailbox() as mailbox:
        error = await refusal(to(mailbox, username="acme", password="secret"), outbound)
    assert "offers no password login" in error.message


async def test_a_reply_that_holds_the_password_is_masked(outbound):
    async with Mailbox(login=LOGIN) as mailbox:
        mailbox.script(ANN, f"550 Not for {LOGIN[1]}")
        assert (await refusal(to(mailbox), outbound)).message == "The server answered: 550 Not for [secret]"


@pytest.mark.parametrize(
    ("host", "cause"),
    [("unlisted.test", "BRIDLE_ALLOWED_PRIVATE_HOSTS"), ("typo.test", "name was not found")],
)
async def test_a_host_that_cannot_be_used_is_never_dialled(outbound, host, cause):
    async with Mailbox() as mailbox:
        error = await refusal(to(mailbox, host=host), outbound)
    assert cause in error.message
    assert (error.transient, mailbox.connections) == (False, 0)


@pytest.mark.parametrize(
    ("greeting", "cause", "transient"),
    [
        (b"", "did not answer in time", True),
        (b"421 Busy\r\n", "421 Busy", True),
        (b"554 Go \xff away\r\n", "554 Go \ufffd away", False),
        (b"SSH-2.0\r\n", "does not speak SMTP", False),
    ],
)
async def test_a_bad_greeting_is_explained(outbound, greeting, cause, transient):
    async def greet(reader, writer):
        writer.write(greeting)
        await reader.read()
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        error = await refusal(to(Mailbox(), port=server.sockets[0].getsockname()[1]), outbound, timeout=0.3)
    assert cause in error.message
    assert error.transient is transient


async def test_silence_or_nonsense_after_the_final_dot_is_an_unknown_outcome(outbound):
    async with Mailbox() as mailbox:
        mailbox.script(ANN, "nonsense", at="DOT")
        assert isinstance(await refusal(to(mailbox), outbound), OutcomeUnknown)
        mailbox.hold = asyncio.Event()
        assert isinstance(await refusal(to(mailbox), outbound, verdict_timeout=0.05), OutcomeUnknown)
        await mailbox.wait_for(2)


async def test_an_address_that_the_server_cannot_carry_fails_alone(outbound):
    async with Mailbox(smtputf8=False) as mailbox, SmtpSession(to(mailbox), outbound) as session:
        await session.open()
        with pytest.raises(ToolError, match="non-ASCII"):
            await session.send(LETTER, "zoë@example.com")
        await session.send(LETTER, ANN)
    assert mailbox.recipients == [ANN]


async def test_only_a_mail_with_8_bit_headers_is_declared_as_one(outbound):
    async with Mailbox() as mailbox, SmtpSession(to(mailbox), outbound) as session:
        await session.open()
        for address in ("zoë@example.com", ANN):
            await session.send(LETTER, address)
    declared = [(mail.raw.isascii(), mail.options) for mail in mailbox.mails]
    assert declared == [(False, ["SMTPUTF8", "BODY=8BITMIME"]), (True, [])]
