"""A real SMTP server on loopback, which keeps what it is sent and misbehaves on request."""

import asyncio
import email
import email.policy
from dataclasses import dataclass
from email.message import EmailMessage
from functools import cached_property

from aiosmtpd.smtp import SMTP, AuthResult

DROP = "drop"  # In a script, in place of a reply: close the connection.


@dataclass(frozen=True)
class Mail:
    sender: str
    recipients: list[str]
    raw: bytes
    encrypted: bool
    options: list[str]

    @cached_property
    def message(self) -> EmailMessage:
        return email.message_from_string(self.raw.decode(), policy=email.policy.default)

    @property
    def text(self) -> str:
        return self.message.get_body(["plain"]).get_content().replace("\r\n", "\n")

    @property
    def html(self) -> str:
        return self.message.get_body(["html"]).get_content().replace("\r\n", "\n")

    @property
    def unsubscribe_url(self) -> str:
        return self.message["List-Unsubscribe"].strip("<>")


class Mailbox:
    """Use as `async with Mailbox() as mailbox`. It runs on the test's own event loop.

    `security` other than "none" needs `tls`, a server's context. `login` is a required (user, password).
    """

    def __init__(self, *, security="none", tls=None, login=None, smtputf8=True, mails_per_connection=None):
        self.mails: list[Mail] = []
        self.connections = 0
        self.logins = 0
        self.sender_reply = None
        # While `hold` is an unset asyncio.Event, each mail is stored and its reply waits. `holding` says so.
        self.hold: asyncio.Event | None = None
        self.holding = asyncio.Event()
        self._security, self._tls, self._login = security, tls, login
        self._smtputf8, self._mails_per_connection = smtputf8, mails_per_connection
        self._scripts = {}
        self._sessions = []
        self._arrived = asyncio.Event()
        self.port = 0

    async def __aenter__(self):
        """Entered again after `stop`, it listens on the same port."""
        self._server = await asyncio.get_running_loop().create_server(
            self._session, "127.0.0.1", self.port, ssl=self._tls if self._security == "tls" else None
        )
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *raised):
        self.stop()
        await asyncio.sleep(0)

    def stop(self):
        """Go away at once, as a crashed server does."""
        self._server.close()
        for session in self._sessions:
            if session.transport:
                session.transport.abort()

    @property
    def connection(self):
        """The body for `PUT /v1/connections/{name}`."""
        login = dict(zip(("username", "password"), self._login, strict=True)) if self._login else {}
        return {
            "kind": "smtp",
            "host": "127.0.0.1",
            "port": self.port,
            "security": self._security,
            "from_address": "Acme <news@acme.example>",
            "postal_address": "Acme Ltd, 1 High Street, London",
            **login,
        }

    @property
    def recipients(self):
        """Who got a mail, in order and with any repeats."""
        return [recipient for mail in self.mails for recipient in mail.recipients]

    def script(self, recipient, *replies, at="RCPT"):
        """Answer this recipient's next attempts with `replies`, such as "451 Later" or DROP, then accept.

        `at` is "RCPT", "DATA" (the command, before any content) or "DOT" (after the content).
        """
        self._scripts.setdefault((at, recipient), []).extend(replies)

    def drop_after_data(self, recipient):
        """Store this recipient's next mail, and close the connection without a reply."""
        self.script(recipient, DROP, at="DOT")

    async def wait_for(self, count, timeout=20):
        async with asyncio.timeout(timeout):
            while len(self.mails) < count:
                self._arrived.clear()
                await self._arrived.wait()

    def scripted(self, at, recipient):
        replies = self._scripts.get((at, recipient))
        return replies.pop(0) if replies else None

    async def handle_MAIL(self, server, session, envelope, address, options):
        if server.taken == self._mails_per_connection:
            return "421 Too many mails on one connection"
        if self._login and not session.authenticated:
            return "530 Authentication required"
        if not self.sender_reply:
            envelope.mail_from, envelope.mail_options = address, options
        return self.sender_reply or "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if reply := self.scripted("RCPT", address):
            return reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        reply = self.scripted("DOT", envelope.rcpt_tos[0])
        if reply and reply[0] in "45":
            return reply
        options = list(envelope.mail_options)
        encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.mails.append(
            Mail(envelope.mail_from, list(envelope.rcpt_tos), envelope.content, encrypted, options)
        )
        server.taken += 1
        self._arrived.set()
        if self.hold and not self.hold.is_set():
            self.holding.set()
            await self.hold.wait()
        return reply or "250 OK"

    def _session(self):
        self.connections += 1
        session = _Session(
            self,
            hostname="mailbox.test",
            enable_SMTPUTF8=self._smtputf8,
            tls_context=self._tls if self._security == "starttls" else None,
            authenticator=self._authenticate,
            auth_require_tls=self._security == "starttls" or not self._login,
        )
        self._sessions.append(session)
        return session

    def _authenticate(self, server, session, envelope, mechanism, given):
        if (given.login.decode(), given.password.decode()) == self._login:
            self.logins += 1
            return AuthResult(success=True)
        # A careless server, to show that the client does not pass on what it quotes.
        return AuthResult(success=False, handled=False, message=f"535 Wrong: {given.password.hex()}")


class _Session(SMTP):
    taken = 0

    async def push(self, status):
        if status == DROP:
            self.transport.abort()
        else:
            await super().push(status)

    async def smtp_DATA(self, arg):
        recipients = self.envelope.rcpt_tos
        if recipients and (reply := self.event_handler.scripted("DATA", recipients[0])):
            await self.push(reply)
        else:
            await super().smtp_DATA(arg)
