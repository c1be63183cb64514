"""An SMTP client that knows, for each mail, whether it went out, did not, or may have."""

import asyncio
import socket
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from aiohappyeyeballs import start_connection
from aiohttp.abc import ResolveResult
from aiosmtplib import SMTP, SMTPDataError, SMTPException, SMTPResponseException, SMTPSenderRefused

from bridle import OutcomeUnknown, ToolError
from bridle_infra.connectors import smtp_errors
from bridle_infra.connectors.letters import Letter
from bridle_infra.outbound import DestinationRefused, Outbound

if TYPE_CHECKING:
    from bridle_infra.connectors.smtp_connection import SmtpConnection

_FAILURES = (SMTPException, OSError)
_GOODBYE_SECONDS = 2


class SmtpSession:
    """One connection for many mails. `open` is apart from `send`, so that it can precede an intent.

    `verdict_timeout` is the longer one, since giving up on a verdict leaves a mail in doubt. RFC 5321
    would wait ten minutes, lest a mail be sent twice. Here none is, and a cancel or a deploy waits for it.
    """

    def __init__(
        self,
        connection: "SmtpConnection",
        outbound: Outbound,
        *,
        timeout: float = 20,
        verdict_timeout: float = 120,
    ) -> None:
        self._connection = connection
        self._outbound = outbound
        self._timeout = timeout
        self._verdict_timeout = verdict_timeout
        self._client = SMTP()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: object) -> None:
        try:
            with suppress(*_FAILURES):
                await self._client.quit(timeout=_GOODBYE_SECONDS)
        finally:
            self._client.close()

    @property
    def is_open(self) -> bool:
        return self._client.is_connected

    async def open(self) -> None:
        """Connect and log in, unless that is done. It sends no mail, so every failure is a `ToolError`."""
        if self.is_open:
            return
        try:
            await self._connect()
            await self._secure()
            await self._log_in()
        except (*_FAILURES, DestinationRefused, ToolError) as error:
            self._client.close()
            raise smtp_errors.not_opened(self._connection, error) from None

    async def send(self, letter: Letter, mailbox: str) -> str:
        """Return the Message-ID once the server has taken the mail.

        A `ToolError` means that it has not, and `OutcomeUnknown` that it may have.
        """
        message_id, content = letter.addressed_to(mailbox)
        try:
            await self._offer(letter.sender.mailbox, mailbox, content)
        except _FAILURES as error:
            await self._reset(error)
            raise smtp_errors.not_sent(self._connection, error) from None
        await self._finish()
        return message_id

    async def _connect(self) -> None:
        connection = self._connection
        async with asyncio.timeout(self._timeout):
            sock = await _dial(
                await self._outbound.resolve(connection.host, connection.port), connection.port
            )
        # Given a socket, the client uses `hostname` for the certificate alone and looks nothing up.
        self._client = SMTP(
            sock=sock,
            hostname=connection.host.rstrip("."),
            local_hostname=connection.sender.domain,  # The default would show this machine's own name.
            use_tls=connection.security == "tls",
            start_tls=False,
            timeout=self._timeout,
        )
        await self._client.connect()
        await self._client.ehlo()

    async def _secure(self) -> None:
        if self._connection.security != "starttls":
            return
        if not self._client.supports_extension("starttls"):
            raise ToolError("It does not offer STARTTLS. Check the connection's `port` and `security`.")
        await self._client.starttls()
        await self._client.ehlo()

    async def _log_in(self) -> None:
        username, password = self._connection.username, self._connection.password
        if not username or password is None:
            return
        if not self._client.supported_auth_methods:
            raise ToolError("It offers no password login. Check the connection's `security` and `username`.")
        await self._client.login(username, password.get_secret_value())

    async def _offer(self, sender: str, mailbox: str, content: bytes) -> None:
        """All but the final dot, without which a server delivers nothing.

        `SMTP.data` is not used, since its errors do not say which side of the dot they are from.
        """
        client = self._client
        if self.is_open and not mailbox.isascii() and not client.supports_extension("smtputf8"):
            raise ToolError("The server cannot carry addresses with non-ASCII letters before the @-sign.")
        # Such an address makes the To header 8-bit. A server with the first extension has the second too.
        await client.mail(sender, options=[] if mailbox.isascii() else ["SMTPUTF8", "BODY=8BITMIME"])
        await client.rcpt(mailbox, encoding="utf-8")
        reply = await client.execute_command(b"DATA")
        if reply.code != 354:
            raise SMTPDataError(reply.code, reply.message)
        if client.protocol is None:
            raise ConnectionResetError
        client.protocol.write(content.replace(b"\n.", b"\n.."))

    async def _finish(self) -> None:
        try:
            reply = await self._client.execute_command(b".", timeout=self._verdict_timeout)
        except _FAILURES:
            reply = None
        if reply and 400 <= reply.code < 600:
            raise smtp_errors.not_sent(self._connection, SMTPDataError(reply.code, reply.message))
        if not reply or not 200 <= reply.code < 300:
            self._client.close()
            raise OutcomeUnknown("The server was given the whole mail and did not say whether it took it.")

    async def _reset(self, error: Exception) -> None:
        """Get ready for the next mail. Only a refusal of this one mail leaves the connection of use."""
        if isinstance(error, SMTPResponseException) and not isinstance(error, SMTPSenderRefused):
            with suppress(*_FAILURES):
                await self._client.rset()
                return
        self._client.close()


async def _dial(addresses: list[ResolveResult], port: int) -> socket.socket:
    # asyncio turns off Nagle's delay only where the protocol is named. The lone final dot would wait on it.
    places = [
        (each["family"], socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (each["host"], port))
        for each in addresses
    ]
    return await start_connection(places, happy_eyeballs_delay=0.25)
