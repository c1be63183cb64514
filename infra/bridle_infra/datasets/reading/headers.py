"""Which product a row of headers comes from, and the name of each column."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from bridle_infra.datasets.kinds import KINDS
from bridle_infra.datasets.reading.dates import stated_period
from bridle_infra.datasets.reading.numbers import CURRENCIES, SIGNS
from bridle_infra.datasets.reading.vocabulary import HEADERS, MARKS

_UNIT = re.compile(r"[(\[]\s*([^()\[\]]{1,4}?)\s*[)\]]\s*$|[ _]([A-Z]{3}|[€£$])$")
_NOT_WORD = re.compile(r"[\W_]+")
_EARLIER = re.compile(r"previous|last year|vorherig|précédent|anterior", re.IGNORECASE)
_COMPARED = re.compile(
    r"(.*\S)\s+(clicks|klicks|clics|impressions|impressionen|impresiones|ctr|position)", re.I
)
_TOUCHES = {"channel", "platform", "medium", "utmsource", "utmmedium", "utmcampaign", "touchpoint", "event"}
_EVENTS = {*_TOUCHES, "orderid", "amount", "total", "revenue", "campaign", "variant", "timestamp", "clicks"}
_LONGEST_NAME = 60


def currency_in(header: str) -> tuple[str, str | None]:
    """A header such as "Cost (EUR)" without its currency, and the currency."""
    header = unicodedata.normalize("NFKC", header).strip()
    if found := _UNIT.search(header):
        unit = (found[1] or found[2]).upper()
        if unit in CURRENCIES or unit in SIGNS:
            return header[: found.start()], SIGNS.get(unit, unit)
    return header, None


def key_of(header: str) -> str:
    """What is left of a header without its case, accents, spacing, punctuation and currency."""
    return _NOT_WORD.sub(
        "", unicodedata.normalize("NFKD", currency_in(header)[0].casefold().replace("%", "pct"))
    )


def slug(text: str, otherwise: str) -> str:
    """A name that needs no quotes in SQL."""
    text = unicodedata.normalize("NFKC", text).lower().replace("%", " pct ").replace(" / ", " per ")
    name = _NOT_WORD.sub("_", text).strip("_")[:_LONGEST_NAME].rstrip("_")
    return f"_{name}" if name[:1].isdigit() else name or otherwise


def unique(name: str, taken: Sequence[str]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return next(each for each in numbered if each not in taken) if name in taken else name


def _known_headers(kind: str) -> dict[str, str]:
    """Each header's key and its column, in order of preference."""
    known = {key_of(name): name for name in KINDS[kind].columns}
    for line in HEADERS[kind].strip().splitlines():
        name, _, headers = line.strip().partition(": ")
        known |= {key_of(header): name for header in headers.split(", ")}
    return known


_KNOWN = {kind: _known_headers(kind) for kind in KINDS}
_MARKS = {kind: set(map(key_of, marks.split(", "))) for kind, marks in MARKS.items()}


@dataclass
class Naming:
    """`known` has the names that are the kind's own, and so have its types."""

    names: list[str]
    known: set[str]
    periods: list[tuple[date, date] | None] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)


def column_for(kind: str, header: str) -> str | None:
    return _KNOWN[kind].get(key_of(header))


def is_marked(kind: str, headers: Sequence[str]) -> bool:
    return not _MARKS[kind].isdisjoint(map(key_of, headers))


def recognise(headers: Sequence[str], titles: Sequence[str] = ()) -> str:
    keys = set(map(key_of, headers))
    marked = {kind for kind, marks in _MARKS.items() if keys & marks}
    found = {kind: {known[key] for key in keys & known.keys()} for kind, known in _KNOWN.items()}
    ads, search, orders = found["google_ads"], found["search_console"], found["orders"]
    has_figures = {kind for kind in KINDS if found[kind] & {*KINDS[kind].additive, "reach", "results"}}
    titled = any(title.lower().endswith(" report") for title in titles[:1])
    if "order_id" in orders and "orders" in marked:
        return "orders"
    if {"order_id", "revenue"} <= orders and orders & {"created_at", "date"}:
        named = any(_KNOWN["orders"].get(key) == "order_id" for key in keys - {"name"})
        if named and not keys & {*_TOUCHES, "source", "campaign"}:
            return "orders"
    if any(title.startswith(("# Property", "# Start date")) for title in titles):
        return "ga4"
    if "meta_ads" in marked & has_figures:
        return "meta_ads"
    if "ga4" in marked and found["ga4"] - {"date"}:
        return "ga4"
    if "cost" not in ads and not keys & {"spend", "campaign"}:
        if search & {"clicks", "impressions"} and ("search_console" in marked or "position" in search):
            return "search_console"
        if {"clicks", "impressions"} <= search and search & {"query", "page"}:
            return "search_console"
        if _comparison(headers):
            return "search_console"
    if "google_ads" in has_figures and not keys & {*_TOUCHES, "source", "spend"}:
        named = bool(ads & {"campaign", "ad_group", "keyword", "search_term"})
        if ads & {"cost", "clicks", "impressions"} and ("google_ads" in marked or (named and titled)):
            return "google_ads"
        if {"cost", "clicks"} <= ads and (named or titled):
            return "google_ads"
    if "email" in found["contacts"] and ("contacts" in marked or not keys & _EVENTS):
        return "contacts"
    return "table"


def name_columns(kind: str, headers: Sequence[str]) -> Naming:
    keys = [key_of(header) for header in headers]
    naming, chosen = Naming([], set()), {}
    if kind == "search_console" and (compared := _comparison(headers)):
        naming.compared, naming.periods = compared, [stated_period([label]) for label in compared]
        for at, header in enumerate(headers):
            if (found := _COMPARED.fullmatch(header)) and found[1] in compared:
                prefix = "previous_" if found[1] == compared[1] else ""
                chosen[at] = prefix + _KNOWN[kind][key_of(found[2])]
    for key, name in _KNOWN[kind].items():
        if key in keys and name not in chosen.values():
            chosen[keys.index(key)] = name
    naming.known = set(chosen.values())
    for at, header in enumerate(headers):
        own = slug(currency_in(header)[0], f"column_{at + 1}")
        naming.names.append(chosen.get(at) or unique(own, [*naming.names, *KINDS[kind].columns]))
    return naming


def _comparison(headers: Sequence[str]) -> list[str]:
    """The later and the earlier period of Search Console's comparison, as its headers begin."""
    matches = [found for header in headers if (found := _COMPARED.fullmatch(header))]
    labels = list(dict.fromkeys(found[1] for found in matches))
    if len(labels) != 2 or len(matches) < 4 or not any(re.search(r"\d", label) for label in labels):
        return []
    one, other = (stated_period([label]) for label in labels)
    return labels[::-1] if _EARLIER.search(labels[0]) or (one and other and one < other) else labels
