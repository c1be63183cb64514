import email
import email.policy
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from bridle_infra.connectors import Address, Letter

HEADERS = [
    "Date",
    "Message-ID",
    "To",
    "From",
    "Subject",
    "MIME-Version",
    "Content-Type",
    "Content-Transfer-Encoding",
]
subjects = st.text(st.characters(exclude_categories=("C", "Zl", "Zp")), min_size=1, max_size=250).map(
    str.strip
)


@settings(derandomize=True, deadline=None)
@given(subjects, st.text(st.characters(exclude_categories=("Cs",), exclude_characters="\0"), max_size=400))
@example("=?utf-8?q?Hi=0D=0ABcc:_x@example.com?=", ".\n..\r\n.\rFrom here \n-- \n" + "é" * 2000)
@example("春" * 250, "a" * 75 + " \n" + "b" * 76 + "\t\n=41")
def test_what_is_read_is_what_was_written(subject, text):
    _, raw = Letter(Address("news@acme.example", "Acme, Inc."), subject, text).addressed_to("a@example.com")
    message = email.message_from_bytes(raw, policy=email.policy.default)
    assert (message.keys(), message["Subject"]) == (HEADERS, subject)
    assert message["From"].addresses[0].display_name == "Acme, Inc."
    assert message.get_content() == re.sub(r"\r\n?|\n", "\r\n", f"{text}\n")
    assert raw.endswith(b"\r\n")
    assert all(re.fullmatch(rb"[\t -~]{0,998}", line) for line in raw.split(b"\r\n"))


def test_the_date_and_an_encoded_sender_take_the_forms_that_may_be_generated():
    sender = Address("newsletter@backerei-muller.example", "Bäckerei Müller und Söhne")
    _, raw = Letter(sender, "Grüße " * 20, "Hi").addressed_to("a@example.com")
    assert re.match(rb"Date: \w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d \+0000\r\n", raw)
    assert max(len(line) for line in raw.split(b"\r\n") if b"=?" in line) <= 76
    [read] = email.message_from_bytes(raw, policy=email.policy.default)["From"].addresses
    assert (read.display_name, read.addr_spec) == (sender.name, sender.mailbox)
