"""Who in a list may be mailed. Mailchimp has no status column, so the status is derived."""

import re

from bridle_infra.datasets.reading.frame import Field, Frame
from bridle_infra.datasets.reading.headers import column_for, key_of

# Where a person's columns disagree, the later status here stands.
_WORDS = {
    "subscribed": "subscribed active yes y true 1 optedin optin confirmed granted express implied explicit"
    " implicit valid verified ja oui si angemeldet abonne suscrito t wahr vrai verdadero checked accepted"
    " agreed given allow allowed notoptedout",
    "unknown": "",
    "archived": "archived",
    "pending": "pending unconfirmed awaitingconfirmation",
    "nonsubscribed": "nonsubscribed notsubscribed neversubscribed transactional no n false 0 inactive"
    " nein non f falsch faux falso unchecked declined refused denied withdrawn revoked noconsent donotallow",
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
    "cleaned": re.compile(
        r"cleaned(at)?|(is|has)?(email)?(hard)?bounced(at|date|reason)?|(email)?hardbouncereason"
    ),
    "unsubscribed": re.compile(
        r"(is|has)?(email|marketing|newsletter)*(unsubscribed?|opt(ed)?out|bl[ao]cklisted)"
        r"((of|from)(all)?(emails?|marketing|information|newsletter)+)?(at|on|date|reason)?"
        r"|donot(allow)?(bulk)?(emails?|mail|contact)|dnc|suppressed2?|emailsuppressions|markedemailasspam"
        r"|abgemeldet(am)?|desabonnee?|desinscrite?|dadodebaja"
    ),
}
# Under such a header these mark nobody. "n" is also the `key_of` MySQL's null.
_NO = {"false", "f", "no", "n", "0", "na", "nan", "none", "null", "nein", "non", "falsch", "faux", "falso"}
_NO |= {"unchecked", "subscribed", "active", "optedin", "optin", "notoptedout", "allow", "allowed"}
_EMPTY = re.compile(r"[-–—\[\]0:. ]*")
# A header that only mentions a refusal, or consent, may be about one topic. It counts for this list alone.
_MENTIONS_REFUSAL = re.compile(
    r"unsubscribed?|opt(ed)?.?out|bl[ao]ck.?list|do.?not.?(e?.?mail|contact|send)|invalid.e.?mail"
    r"|(e.?mail|marketing).(disabled|suspended|invalid)"
)
_MENTIONS_CONSENT = re.compile(
    r"\b(subscribed?|opt(ed)?.?in|consents?|newsletters?|mailing.list|marketing.e.?mails?)\b"
    r"|\b(receive|ok(ay)?.to|allows?|accepts?|can|may)\b.*\b(e.?mails?|marketing|contact|news|updates|offers)\b"
)
_NEGATES = re.compile(
    r"\b(no|not|never|don.t|stop|bounced)\b|\b(declin|withdr|revok|exclu|remov|refus|cancel)"
)
_REASSURES = re.compile(
    r"(can|may) (\w+ )?(unsubscribe|opt.?out)|(unsubscribe|opt.?out) (at )?any|no spam|yes.no"
)
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])")
_AGREES = re.compile(r"(yes|ja|oui|i agree)\b", re.I)
_DECLINES = re.compile(r"(no|nein|non|i do not|i don.t)\b", re.I)
# In a column of any other name, these words keep a person out of this list, and of no other.
_REFUSES = re.compile(
    r"unsubscribed|opted.?out|do.?not.?(e-?mail|contact)|(never|not|non).?subscribed|non.?marketing.contact"
    r"|no.consent|(hard.?)?bounced|complained|unconfirmed",
    re.I,
)
_TAGS = re.compile(r"tags|labels|groups|lists|segments")
_OTHER_CHANNEL = re.compile(r"\b(sms|whats.?app|push|(calls?|texts?|post(al)?)\b)|phone|mobile|fax")
_OTHER_SUBJECT = re.compile(r"tracking|\b(cookies?|photos?|double|opened|clicked)\b")
_MAIL = re.compile(r"\be.?mail")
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
            says = _stated(frame, each, cells)
        else:
            says = _refusals(frame, each, cells)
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
    return not (_EMPTY.fullmatch(cell) or key_of(cell) in _NO or cell.startswith("http"))


def _is_about_consent(name: str) -> bool:
    column = column_for("contacts", name)
    return column == "status" if column else bool(_MAYBE_STATUS.fullmatch(key_of(name)))


def _statuses_of(values: set[str]) -> dict[str, str]:
    """A cross is a yes only beside blanks. Beside ticks it is a no."""
    if values <= {"x", "X", ""}:
        return {cell: "subscribed" if cell else "unknown" for cell in values}
    return {cell: _STATUSES.get(key_of(cell), "unknown") for cell in values}


def _stated(frame: Frame, column: Field, cells: list[str]) -> dict[str, str]:
    """The status that each value of a column stands for."""
    name, statuses = column.name, _statuses_of(set(cells))
    if name != "status" and set(statuses.values()) == {"unknown"}:
        return _refusals(frame, column, cells)  # It holds something else, such as dates or a plan's name.
    if unknown := sorted(repr(cell[:30]) for cell, status in statuses.items() if status == "unknown"):
        if name == "status":
            frame.derive("status_text", "text", frame.cells("status"))
        frame.warnings.append(f"People whose {name} is {', '.join(unknown[:5])} are suppressed, to be safe.")
    return statuses


def _refusals(frame: Frame, column: Field, cells: list[str]) -> dict[str, str]:
    if found := sorted(_refusing(column, set(cells))):
        words = ", ".join(repr(cell[:30]) for cell in found[:5])
        frame.warnings.append(f"People whose {column.name} is {words} are left out of this list, to be safe.")
    return dict.fromkeys(found, "nonsubscribed")


def _refusing(column: Field, values: set[str]) -> set[str]:
    """The values that speak against mail, in a column that is not known to give a status."""
    header = _REASSURES.sub("", _WORD_BREAK.sub(" ", column.header).lower())
    if _OTHER_SUBJECT.search(header) or (_OTHER_CHANNEL.search(header) and not _MAIL.search(header)):
        return set()
    if column.type in ("date", "timestamp") and _MENTIONS_REFUSAL.search(header):
        return set(filter(_says_yes, values))
    if column.type not in ("text", "boolean") and not values <= {"0", "1", ""}:
        return set()
    if _TAGS.fullmatch(column.name):
        return {cell for cell in values if any(map(_REFUSES.fullmatch, re.split(r'\s*[,;|"]\s*', cell)))}
    found = set(filter(_REFUSES.fullmatch, values))
    of_consent, of_refusal = _MENTIONS_CONSENT.search(header), _MENTIONS_REFUSAL.search(header)
    if not (of_consent or of_refusal):
        return found
    statuses = _statuses_of(values)
    yes = {cell for cell in values if statuses[cell] == "subscribed" or _AGREES.match(cell)}
    if of_refusal or _NEGATES.search(header):
        return found | set(filter(_says_yes, yes))
    no = {cell for cell in values - yes if statuses[cell] != "unknown" or _DECLINES.match(cell)}
    return found | no | ({""} & values if yes else set())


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
