"""A mail in its wire form.

`EmailMessage` is not used: it decodes `=?...?=` in the text that it is given, so the subject that goes
out could differ from the one that was approved.
"""

import re
from binascii import b2a_qp
from datetime import UTC, datetime
from email.header import Header
from email.utils import format_datetime, formataddr
from uuid import uuid4

from bridle_infra.connectors.addresses import Address

_LINE_BREAK = re.compile(r"\r\n?|\n")
_BOUNDARY = "=_part"  # Quoted-printable text never holds "=_".
_LONGEST_PLAIN = 900


class Letter:
    """Only an address can be non-ASCII. `unsubscribe_url` must take the one-click POST of RFC 8058."""

    def __init__(
        self, sender: Address, subject: str, text: str, html: str = "", unsubscribe_url: str = ""
    ) -> None:
        self.sender = sender
        headers = [
            f"From: {_from(sender)}",
            f"Subject: {subject if _is_plain(subject) else _encoded('Subject', subject)}",
        ]
        if unsubscribe_url:
            # Never folded: mail programs do not put the URL together again.
            headers += [
                f"List-Unsubscribe: <{unsubscribe_url}>",
                "List-Unsubscribe-Post: List-Unsubscribe=One-Click",
            ]
        content = _part("plain", text)
        if html:
            content = (
                f'Content-Type: multipart/alternative; boundary="{_BOUNDARY}"\r\n\r\n--{_BOUNDARY}\r\n'
                f"{content}\r\n--{_BOUNDARY}\r\n{_part('html', html)}\r\n--{_BOUNDARY}--\r\n"
            )
        self._shared = "\r\n".join([*headers, "MIME-Version: 1.0", content]).encode()

    def addressed_to(self, mailbox: str) -> tuple[str, bytes]:
        """A new Message-ID, and the mail that carries it."""
        message_id = f"<{uuid4().hex}@{self.sender.domain}>"
        headers = (
            f"Date: {format_datetime(datetime.now(UTC))}\r\nMessage-ID: {message_id}\r\nTo: {mailbox}\r\n"
        )
        return message_id, headers.encode() + self._shared


def _part(subtype: str, text: str) -> str:
    return (
        f"Content-Type: text/{subtype}; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
        + b2a_qp(_LINE_BREAK.sub("\r\n", f"{text}\n").encode()).decode()
    )


def _from(sender: Address) -> str:
    if _is_plain(sender.name):
        return formataddr((sender.name, sender.mailbox))
    # RFC 2047 allows 76 characters on a line with an encoded word, so the address gets its own.
    return f"{_encoded('From', sender.name)}\r\n <{sender.mailbox}>"


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text and len(text) <= _LONGEST_PLAIN


def _encoded(header: str, text: str) -> str:
    return Header(_LINE_BREAK.sub(" ", text), "utf-8", maxlinelen=76, header_name=header).encode(
        linesep="\r\n"
    )
