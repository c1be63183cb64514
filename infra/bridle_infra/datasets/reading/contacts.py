"""Who in a list may be mailed. Mailchimp has no status column, so the status is derived."""

import re

from bridle_infra.datasets.reading.frame import Frame
from bridle_infra.datasets.reading.headers import column_for, key_of

# Where a person's columns disagree, the later status here stands.
_WORDS = {
    "subscribed": "subscribed active yes y true 1 optedin optin confirmed granted express implied explicit"
    " implicit valid verified ja oui si angemeldet abonne suscrito",
    "unknown": "",
    "archived": "archived",
    "pending": "pending unconfirmed awaitingconfirmation",
    "nonsubscribed": "nonsubscribed notsubscribed neversubscribed transactional no n false 0 inactive"
    " nein non",
    "cleaned": "cleaned bounced hardbounce invalid",
    "unsubscribed": "unsubscribed unsubscribe unsub optedout optout complained spam suppressed abgemeldet"
    " desabonne desinscrit",
}
_STATUSES = {word: status for status, words in _WORDS.items() for word in words.split()}
_RANKS = {status: rank for rank, status in enumerate(_WORDS)}
# The patterns for headers match their `key_of`. These may hold a status, or something else.
_MAYBE_STATUS = re.compile(
    r"(email(subscription)?|marketing|newsletter|gdpr|subscriber|permission|consent|optin|(is)?subscribed)+"
    r"(status|state)?|einwilligung|consentement|consentimiento|abonne|suscrito"
)
# A column that marks a person unless it is empty or says no.
_MARKS = {
    "cleaned": re.compile(r"cleaned(at)?|(is|hard)?bounced|(email)?hardbouncereason"),
    "unsubscribed": re.compile(
        r"(is|has)?(email|marketing|newsletter)*(unsubscribed?|opt(ed)?out|bl[ao]cklisted)"
        r"((of|from)(all)?(emails?|marketing|information|newsletter)+)?(at|on|date|reason)?"
        r"|donot(bulk)?(emails?|mail|contact)|dnc|suppressed2?|emailsuppressions"
        r"|abgemeldet(am)?|desabonnee?|desinscrite?|dadodebaja"
    ),
}
_NO = {"", "false", "no", "n", "0", "-", "n/a", "none", "null", "[]"}
_NO |= {"nein", "non", "falsch", "faux", "falso"}
# In a column of any other name, these words keep a person out of this list, and of no other.
_REFUSES = re.compile(
    r"unsubscribed|opted.?out|do.?not.?(e-?mail|contact)|(never|not|non).?subscribed|non.?marketing.contact",
    re.I,
)
_OTHER_CHANNEL = re.compile(r"sms|phone|mobile|call|fax|whatsapp|text|push|post|tracking")
# Mailchimp's own file names. A bare "cleaned" is what people call a list that they have tidied.
_FILE = re.compile(
    r"(?:mailchimp.)?(unsubscribed|non.?subscribed|(?:cleaned|archived)(?=.*(?:members|audience|segment).export))"
)


def may_give_status(file_name: str, columns: list[str]) -> bool:
    marked = any(pattern.fullmatch(key_of(name)) for pattern in _MARKS.values() for name in columns)
    return marked or any(map(_is_about_consent, columns)) or bool(_FILE.match(file_name.lower()))


def derive_status(frame: Frame) -> None:
    statuses, marked = ["subscribed"] * len(frame.lines), False
    for each in list(frame.fields.values()):
        cells = [cell or each.unread.get(at, "") for at, cell in enumerate(each.cells)]
        if mark := next((it for it, header in _MARKS.items() if header.fullmatch(key_of(each.name))), None):
            marked, says = True, {cell: mark for cell in set(cells) if _says_yes(cell)}
        elif _is_about_consent(each.name):
            says = _stated(frame, each.name, cells)
        else:
            says = _refusals(frame, each.name, cells) if each.type == "text" else {}
        if says:
            pairs = zip(statuses, cells, strict=True)
            statuses = [max(it, says.get(cell, it), key=_RANKS.__getitem__) for it, cell in pairs]
    if named := _FILE.match(frame.name.lower()):
        status = _STATUSES[key_of(named[1])]
        if (
            "status" not in frame.fields
            and "subscribed" in statuses
            and (not marked or "export" in frame.name)
        ):
            statuses = [status if each == "subscribed" else each for each in statuses]
            frame.warnings.append(
                f"Everyone in {frame.place} counts as {status}, because of the file's name."
            )
    frame.derive("status", "text", statuses)


def _says_yes(cell: str) -> bool:
    """A list for a mail merge has each person's link under "Unsubscribe"."""
    return cell.lower() not in _NO and not cell.startswith("http")


def _is_about_consent(name: str) -> bool:
    column = column_for("contacts", name)
    return column == "status" if column else bool(_MAYBE_STATUS.fullmatch(key_of(name)))


def _stated(frame: Frame, name: str, cells: list[str]) -> dict[str, str]:
    """The status that each value of a column stands for."""
    statuses = {cell: _STATUSES.get(key_of(cell), "unknown") for cell in set(cells)}
    if name != "status" and set(statuses.values()) == {"unknown"}:
        return _refusals(frame, name, cells)  # It holds something else, such as dates or a plan's name.
    if unknown := sorted(repr(cell[:30]) for cell, status in statuses.items() if status == "unknown"):
        if name == "status":
            frame.derive("status_text", "text", frame.cells("status"))
        frame.warnings.append(f"People whose {name} is {', '.join(unknown[:5])} are suppressed, to be safe.")
    return statuses


def _refusals(frame: Frame, name: str, cells: list[str]) -> dict[str, str]:
    found = [] if _OTHER_CHANNEL.search(name) else sorted(filter(_REFUSES.fullmatch, set(cells)))
    if found:
        words = ", ".join(map(repr, found[:5]))
        frame.warnings.append(f"People whose {name} is {words} are left out of this list, to be safe.")
    return dict.fromkeys(found, "nonsubscribed")


def derive_suppressed(frame: Frame) -> None:
    """An address that is suppressed in one row is suppressed in all."""
    emails = frame.cells("email")
    barred = {
        email: status
        for email, status in zip(emails, frame.cells("status"), strict=True)
        if status != "subscribed"
    }
    pairs = zip(emails, frame.cells("status"), strict=True)
    frame.derive(
        "status", "text", [barred.get(email, own) if own == "subscribed" else own for email, own in pairs]
    )
    frame.derive("suppressed", "boolean", ["true" if email in barred else "false" for email in emails])
    if repeats := len(emails) - len(set(emails)):
        frame.warnings.append(f"{repeats:,} rows repeat an address. The totals count each address once.")
