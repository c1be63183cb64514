import io
import re
import zipfile
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from bridle_infra.datasets.choices import Choices
from bridle_infra.datasets.reading.upload import read_upload
from bridle_infra.refusal import Refusal
from tests.support import exports
from tests.support.exports import as_text, as_workbook, as_zip, rows_of

MARCH = (date(2026, 3, 1), date(2026, 3, 31))


class Read:
    def __init__(self, upload, folder, index=0):
        self.upload, self._folder = upload, folder
        part, self._parquet = upload.parts[index]
        self.about, self.totals = part.about, part.totals
        self.names = [part.name for part, _ in upload.parts]
        self.period, self.warnings = (self.about.start, self.about.end), " ".join(self.about.warnings)
        self.set_aside = {row.line: row.reason for row in upload.set_aside}

    def table(self, name):
        return Read(self.upload, self._folder, self.names.index(name))

    def __getitem__(self, column):
        (path := self._folder / "table.parquet").write_bytes(self._parquet)
        return [cell for (cell,) in duckdb.read_parquet(str(path)).select(f'"{column}"').fetchall()]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, filename="export.csv", **choices):
        content = content.encode() if isinstance(content, str) else content
        return Read(read_upload(filename, content, None, Choices(**choices)), folder)

    return read


def _each_number(text, change):
    number = re.compile(r"\d[\d,]*(\.\d+)?%?")
    return [[change(cell) if number.fullmatch(cell) else cell for cell in row] for row in rows_of(text)]


def _native(cell):
    return float(cell.replace(",", "").rstrip("%")) / (100 if "%" in cell else 1)


def _reversed(text):
    return [row[::-1] for row in rows_of(text)]


def _padded(text):
    return [row + [""] * (12 - len(row)) for row in [*rows_of(text), [], []]]


SAVES = {
    "as exported": str.encode,
    "UTF-16 with tabs": lambda text: as_text(rows_of(text), "\t").encode("utf-16"),
    "by Excel in America": lambda text: as_text(_padded(text)).encode("cp1252"),
    "by Excel in Germany": lambda text: as_text(
        _each_number(text, lambda cell: cell.translate(str.maketrans(",.", ".,"))), ";"
    ).encode("utf-8-sig"),
    "by Excel in France": lambda text: as_text(
        _each_number(text, lambda cell: cell.translate(str.maketrans(",.", "\xa0,"))), ";"
    ).encode("cp1252"),
    "as a workbook": lambda text: as_workbook(
        Notes=[["From Ana"], ["See the next sheet"]], Data=_each_number(text, _native)
    ),
    "with the columns reversed": lambda text: as_text(_reversed(text)).encode(),
    "zipped on a Mac": lambda text: as_zip(
        {"a/export.csv": text.replace("\n", "\r"), "__MACOSX/a/._export.csv": b"\0\5"}
    ),
}
SAMPLES = {
    "google_ads": (
        exports.GOOGLE_CAMPAIGNS,
        3,
        "USD",
        {"cost": "1200.05", "clicks": 1300, "impressions": 35000, "conversions": "23.5"},
    ),
    "meta_ads": (exports.META, 2, "EUR", {"cost": "1350.70", "impressions": 71000}),
    "ga4": (exports.GA4, 2, None, {"sessions": 1000, "revenue": "150.25"}),
    "search_console": (exports.SEARCH_CONSOLE["Queries.csv"], 2, None, {"clicks": 60, "impressions": 1900}),
    "contacts": (
        exports.MAILCHIMP["unsubscribed_members_export_1a.csv"],
        1,
        None,
        {"subscribed": 0, "suppressed": 1},
    ),
    "orders": (exports.SHOPIFY, 3, "CAD", {"orders": 2, "revenue": "1100.50", "refunded": "10.00"}),
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("kind", SAMPLES)
def test_an_export_has_the_same_totals_however_it_is_saved(read, kind, save):
    text, *expected = SAMPLES[kind]

    table = read(SAVES[save](text))

    assert [table.about.kind, table.about.rows, table.about.currency, table.totals] == [kind, *expected]


def test_a_google_ads_report_keeps_null_apart_from_zero_and_reports_its_total_rows(read):
    table = read(exports.GOOGLE_CAMPAIGNS)

    assert table.period == MARCH
    assert table["ctr"] == [Decimal("0.04"), Decimal("0.02"), None]
    assert table["cost"][2] == 0
    assert table.set_aside == dict.fromkeys((7, 8, 9), "It is a total of other rows.")


def test_a_search_terms_report_says_how_much_google_left_unlisted(read):
    table = read(
        "Search terms report\nAll time\nSearch term,Match type,Keyword,Clicks,Cost\n"
        'total,Broad match,"""tents""",4,2.00\ntotal tent,Exact match,[tent],4,2.00\n'
        "Total: Other search terms, --, --,5,3.00\nTotal: Account, --, --,13,7.00\n"
    )

    assert (table["search_term"], table.period) == (["total", "total tent"], (None, None))
    assert "cost of 7.00, but the rows add up to 4." in table.warnings


def test_a_report_whose_names_were_cleared_still_counts_its_total_once(read):
    assert read("Campaign,Impr.,Cost\n,70,1.50\n,20,2.00\n,90,3.50\n").totals["cost"] == "3.50"


def test_reports_in_german_are_recognised(read):
    table = read(
        "Kampagnenbericht\n1. März 2026 - 31. März 2026\nKampagne,Währungscode,Klicks,Kosten\n"
        'Zelte,EUR,1.200,"1.100,25"\nLampen,EUR,3,"2,00"\nGesamt: Konto,EUR,1.203,"1.102,25"\n'
    )

    assert (table.totals, table.period) == ({"cost": "1102.25", "clicks": 1203}, MARCH)


def test_two_months_pasted_together_count_once_each(read):
    april = exports.GOOGLE_CAMPAIGNS.replace("March 1", "April 1").replace("March 31", "April 30")

    for gap in ("", "\n"):
        table = read(exports.GOOGLE_CAMPAIGNS + gap + april)

        assert (table.totals["cost"], table.period) == ("2400.10", (MARCH[0], date(2026, 4, 30)))


def test_meta_by_day_has_dates_and_keeps_text_that_is_no_number(read):
    table = read(
        "Reporting starts,Reporting ends,Ad name,Ad set budget,Amount spent (JPY),"
        "CTR (link click-through rate)\n"
        "2026-03-01,2026-03-01,Reel,Using campaign budget,1200,0.75\n2026-03-02,2026-03-02,Reel,500,800,1.5\n"
    )

    assert table["date"] == [date(2026, 3, 1), date(2026, 3, 2)]
    assert table["ctr"] == [Decimal("0.0075"), Decimal("0.015")]
    assert (table["budget"], table["budget_text"]) == ([None, 500], ["Using campaign budget", None])


def test_a_ga4_file_holds_several_tables(read):
    file = read(exports.GA4)

    assert file.names == ["channel_sessions", "date_active_users"]
    assert file.table("date_active_users")["date"] == [date(2026, 3, 1), date(2026, 3, 2)]


def test_a_ga4_exploration_has_its_total_first_and_labelled_last(read):
    table = read(
        "# ------\n# Camp\n# 20260301-20260331\n# ------\n\n"
        "Landing page,Active users,Sessions\n,9,12,Grand total\n/,6,8\n,4,4\n"
    )

    assert (table.totals, table.period, list(table.set_aside)) == ({"sessions": 12}, MARCH, [7])


def test_search_consoles_zip_takes_its_totals_and_period_from_its_dates(read):
    file = read(as_zip(exports.SEARCH_CONSOLE))

    assert file.names == ["dates", "queries", "pages", "filters"]
    assert file.totals == {"clicks": 80, "impressions": 2500}
    assert file.table("queries").period == (date(2026, 3, 1), date(2026, 3, 2))
    assert "filtered by Country: Canada" in file.table("pages").warnings


@pytest.mark.parametrize(
    ("now", "before", "period"),
    [("Last 28 days", "Previous 28 days", (None, None)), ("3/1/26 - 3/31/26", "2/1/26 - 2/28/26", MARCH)],
)
def test_search_consoles_comparison_keeps_its_periods_apart(read, now, before, period):
    table = read(
        f"Top pages,{before} Clicks,{now} Clicks,{before} Impressions,{now} Impressions\n/a,9,4,90,40\n"
    )

    assert table.totals == {"clicks": 4, "impressions": 40, "previous_clicks": 9, "previous_impressions": 90}
    assert table.period == period


def test_mailchimps_zip_is_one_list_in_which_an_opt_out_wins(read):
    table = read(as_zip(exports.MAILCHIMP))

    assert table.totals == {"subscribed": 1, "suppressed": 3}
    assert table["status"] == ["subscribed", "unsubscribed", "unsubscribed", "cleaned", "nonsubscribed"]


@pytest.mark.parametrize(
    ("text", "filename", "statuses"),
    [
        ("a@x.example\nb@x.example\n", "cleaned list.csv", ["subscribed", "subscribed"]),
        ("Email\na@x.example\n", "unsubscribed.csv", ["unsubscribed"]),
        ("Email,UNSUB_TIME\na@x.example,last week\nb@x.example,\n", "a.csv", ["unsubscribed", "subscribed"]),
        ("Email,UNSUB_TIME\na@x.example,1/2/26 8:00\n", "a.csv", ["unsubscribed"]),
        ("Email,UNSUB_TIME\na@x.example,########\n", "a.csv", ["unsubscribed"]),
        ("E-mail,Opted out\na@x.example,No\nb@x.example,Yes\n", "a.csv", ["subscribed", "unsubscribed"]),
        ("Email,Unsubscribe,Bounced\na@x.example,https://x.example/u,-\n", "a.csv", ["subscribed"]),
        ("Email,Status\na@x.example,Active\nb@x.example,DNC\n", "a.csv", ["subscribed", "unknown"]),
        ("Email,Accepts Email Marketing,Total Spent\na@x.example,no,5\n", "a.csv", ["nonsubscribed"]),
    ],
)
def test_only_those_who_may_be_mailed_are_subscribed(read, text, filename, statuses):
    assert read(text, filename)["status"] == statuses


@pytest.mark.parametrize(
    ("headers", "willing", "unwilling", "status"),
    [
        ("Email status,Email permission status", "Active,Implied", "Unsubscribed,Implied", "unsubscribed"),
        ("Email status,Email permission status", "Active,Express", "Removed,Express", "unknown"),
        ("Email subscriber status", "Subscribed", "Never subscribed", "nonsubscribed"),
        ("Status,Accepts Email Marketing", "Active,yes", "Active,no", "nonsubscribed"),
        ("Opt-in,Email status", "yes,Active", "yes,Bounced", "cleaned"),
        ("HasOptedOutOfEmail,HasOptedOutOfFax", "false,true", "true,false", "unsubscribed"),
        ("Opted out of email: Marketing Information", "", "true", "unsubscribed"),
        ("EMAIL_BLACKLISTED,SMS_BLACKLISTED", "No,Yes", "Yes,No", "unsubscribed"),
        ("Email Opt-out Date", "", "2026-01-02", "unsubscribed"),
        ("DNC", "", "Y", "unsubscribed"),
        ("Marketing contact status", "Marketing contact", "Non-marketing contact", "nonsubscribed"),
        ("Abgemeldet", "nein", "ja", "unsubscribed"),
        ("Désabonné", "non", "oui", "unsubscribed"),
        ("Newsletter", "1", "0", "nonsubscribed"),
        ("Preference,SMS Marketing Consent", "Weekly,UNSUBSCRIBED", "Do not email,", "nonsubscribed"),
        ("Email Bounced Reason,Email Bounced Date", ",", "550 No such user,2026-01-02", "cleaned"),
        ("IsEmailBounced", "false", "true", "cleaned"),
        ("Has hard bounced", "false", "true", "cleaned"),
        ("Marked email as spam", "false", "true", "unsubscribed"),
        ("Do not allow Bulk Emails", "Allow", "Do Not Allow", "unsubscribed"),
        ("unsubscribed", "f", "t", "unsubscribed"),
        ("unsubscribed_at", r"\N", "2026-01-02 10:00:00", "unsubscribed"),
        ("unsubscribed_at", "0000-00-00 00:00:00", "########", "unsubscribed"),
        ("Opt out", "Opted in", "Opted out", "unsubscribed"),
        ("Opted out of email: Product updates,Opted out of SMS", ",true", "true,", "nonsubscribed"),
        ("Marketing Suspended", "0", "1", "nonsubscribed"),
        ("email_disabled,active_subscription", "false,false", "true,true", "nonsubscribed"),
        ("subscribed_to_emails,Double opt-in", "true,false", "false,true", "nonsubscribed"),
        ("Receive Marketing Emails,Opened last newsletter", "1,0", "0,1", "nonsubscribed"),
        ("Would you like to receive our newsletter?", "Yes please", "No thanks", "nonsubscribed"),
        ("Subscribe (you can unsubscribe at any time)", "Yes", "No", "nonsubscribed"),
        ("I do not want to receive emails,SMSOptOut", ",1", "Yes,0", "nonsubscribed"),
        ("Consent withdrawn", "0", "1", "nonsubscribed"),
        ("Receive offers by email or SMS", "Yes", "No", "nonsubscribed"),
        ("Date unsubscribed", "", "2026-01-02", "nonsubscribed"),
        ("Global status", "subscribed", "unconfirmed", "nonsubscribed"),
        ("Join our mailing list", "I agree", "", "nonsubscribed"),
        ("Newsletter", "WAHR", "FALSCH", "nonsubscribed"),
        ("Newsletter", "x", "", "unknown"),
        ("Email consent", "Given", "Withdrawn", "nonsubscribed"),
        ("Person - Marketing status", "Subscribed", "No consent", "nonsubscribed"),
        ("Tags", "vip", '"vip, do not email"', "nonsubscribed"),
        ("Newsletter,Subscription,Consent", "Weekly,inactive,yes", "Daily,active,no", "nonsubscribed"),
    ],
)
def test_a_refusal_counts_in_whichever_column_it_stands(read, headers, willing, unwilling, status):
    table = read(f"Email,{headers}\na@x.example,{willing}\nb@x.example,{unwilling}\n")

    assert table["status"] == ["subscribed", status]


def test_an_order_has_its_total_once_and_its_details_on_each_line(read):
    filled_down = exports.SHOPIFY.replace("example,,,,", "example,,,1090.00,")

    for table in map(read, (exports.SHOPIFY, filled_down)):
        assert table["revenue"] == [1090, None, Decimal("10.5")]
        assert table["currency"] == ["CAD"] * 3
    assert table["email"] == ["in@camp.example", "in@camp.example", None]
    assert (table["date"][0], table["created_at"][0]) == (
        date(2026, 3, 14),
        datetime.fromisoformat("2026-03-15 03:30"),
    )


def test_the_lines_of_another_shops_orders_all_count(read):
    table = read("Order ID,Date,Amount\n7,2026-03-01,5.50\n7,2026-03-01,5.50\n")

    assert (table.about.kind, table.totals) == ("table", {"amount": "11.0"})


def test_currencies_are_never_added(read):
    table = read("Campaign,Currency code,Cost,Clicks\nA,USD,1.50,1\nB,EUR,2.00,5\nC,usd,4.00,2\n")

    assert table.about.currency is None
    assert table.totals == {"clicks": 8, "by_currency": {"EUR": {"cost": "2.00"}, "USD": {"cost": "5.50"}}}


@pytest.mark.parametrize(
    ("rows", "total", "lines"),
    [
        ("A,10,1\nB,25,4\nTotal,35,5", 35, [4]),
        ("A,10,1\nB,25,4\n,35,5", 35, [4]),
        (",35,5\nA,10,1\nB,25,4", 35, [2]),
        ("A,10,1\nB,25,4\n\nGrand Total:,99,9", 35, [5]),
        ("A,10,1\nA,25,4\nA Total,35,5\nB,7,1\nB Total,7,1\nGrand Total,42,6", 42, [4, 6, 7]),
        ("A,10,1\nB,25,4\nC,1,1\nD,2,1\nEverything,38,7", 38, [6]),
        ("A,10,1\n,35,5\nB,25,4", 35, [3]),
        ("A,10,1\nB,25,4\nTotal,35,5\nAverage,17.5,2.5", 35, [4, 5]),
        ("Good,10,1\nPoor,25,4\nAverage,3,1", 38, []),
        ("A,30,1\nTotal,5,4\nB,3,1", 38, []),
        ("A,10,1\nB,3,1\nTotal Gym,25,4", 38, []),
        ("A,10,1\n,25,4\nB,3,1\nTotal,38,6", 38, [5]),
        ("A,10,1\nB,25,4\n,3,1", 38, []),
        ("A,10,1\nB,20,2\nC,30,3", 60, []),
        ("A,10,1\nB,25,4\n\nSource: the till,,", 35, [5]),
        ("A,10,1\nB, Ltd,25,4\nC,3,1", 13, [3]),
    ],
)
def test_totals_are_told_from_rows_that_only_look_like_them(read, rows, total, lines):
    table = read(f"Shop,Visits,Sales\n{rows}\n")

    assert (table.totals["visits"], list(table.set_aside)) == (total, lines)


@pytest.mark.parametrize(
    "top",
    [
        "Sales by shop\n\nShop,Visits\n",
        "Report,Sales\nExported,2026-03-04\n\nShop,Visits\n",
        "# Exported: 2026-03-04\nShop,Visits\n",
        "sep=,\nShop,Visits\n",
        "Shop,Visits\n,(count)\n",
        "```csv\nShop,Visits\n",
    ],
)
def test_the_header_is_found_below_whatever_precedes_it(read, top):
    table = read(f"{top}A,10\nB,25\n")

    assert (table["shop"], table.totals, table.period) == (["A", "B"], {"visits": 35}, (None, None))


def test_a_table_without_a_header_loses_no_row(read):
    assert read("A,10\nB,25\n")["column_2"] == [10, 25]
    assert read("Shop,2025,2026\nA,10,20\n")["_2026"] == [20]


def test_codes_stay_text_and_a_stray_cell_loses_nothing(read):
    table = read("Customer ID,Area,Score,Score\n120211234567890123,01234,5,1\n7,99999,ask Ana,2\n8,5,6,3\n")

    assert (table["customer_id"][0], table["area"][0]) == ("120211234567890123", "01234")
    assert (table["score"], table["score_2"]) == (["5", "ask Ana", "6"], [1, 2, 3])
    assert "Line 3 of export.csv has 'ask Ana'" in table.warnings


def test_a_workbooks_dates_numbers_and_errors_are_read_as_they_are(read):
    rows = [["Day", "Weight", "Paid"], [date(2026, 3, 1), 1.234, True], [date(2026, 3, 2), 0.1 + 0.2, False]]

    table = read(as_workbook(Sales=[*rows, [date(2026, 3, 3), "#DIV/0!", True]]))

    assert table["weight"] == [Decimal("1.234"), Decimal("0.3"), None]
    assert (table["paid"], table.period) == ([True, False, True], (date(2026, 3, 1), date(2026, 3, 3)))
    assert "Line 4 of export.csv, sheet Sales has '#DIV/0!'" in table.warnings


def test_a_name_that_is_merged_down_belongs_to_each_row(read):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["Campaign", "Clicks", "Cost"])
        sheet.merge_range("B3:B4", "Tents")
        sheet.write_column("C3", [1, 2])
        sheet.write_column("D3", [5, 9])

    table = read(content.getvalue())

    assert (table["campaign"], table.totals["cost"]) == (["Tents", "Tents"], "14.00")


def test_a_very_long_cell_is_kept(read):
    assert len(read(f"Note,Visits\n{'é' * 1_500_000},1\n")["note"][0]) == 1_500_000


def test_a_row_with_an_unreadable_figure_is_set_aside_and_named(read):
    table = read(exports.GOOGLE_BY_DAY.replace("20.20", "about 20"))

    assert (table.totals["cost"], table.set_aside) == ("14.40", {5: "Cost is 'about 20', not a number."})
    assert "leave out 1 of 4 rows" in table.warnings


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8", "€5 Tömé −"), ("cp1252", "£5 España"), ("cp932", "冬のキャンペーン"), ("utf-16", "登山靴")],
)
def test_text_survives_its_encoding(read, encoding, name):
    assert read(f"Shop,Visits\n{name},1\n".encode(encoding))["shop"] == [name]


@pytest.mark.parametrize(
    "day",
    [
        "14/03/2026",
        "3/14/26",
        "14.03.2026",
        "2026/3/14",
        "14-Mar-26",
        "Sat, Mar 14, 2026",
        "14 de marzo de 2026",
        "20260314",
        "46095",
        "2026年3月14日",
        "3/14/2026 12:00 AM",
    ],
)
def test_dates_may_be_spelled_in_many_ways(read, day):
    assert read(f"Date;Visits\n{day};1\n")["date"] == [date(2026, 3, 14)]


def test_the_stated_period_settles_the_order_of_day_and_month(read):
    text = re.sub(r"2026-03-(\d\d)", r"\1/03/2026", exports.GOOGLE_BY_DAY)

    assert read(text)["date"][0] == date(2026, 3, 1)


@pytest.mark.parametrize(
    ("text", "choice", "column", "values"),
    [
        ("Shop;Weight\nA;1.250\n", {"decimal": "comma"}, "weight", [1250]),
        ("Shop;Weight\nA;1,250\n", {"decimal": "comma"}, "weight", [Decimal("1.25")]),
        ("Date,Visits\n01/03/2026,1\n", {"date_order": "month_first"}, "date", [date(2026, 1, 3)]),
        ("Shop,Visits\nA,1\nB,2\n,9\n", {"total_row": True}, "visits", [1, 2]),
        ("Shop,Visits\nA,1\nB,2\n,9\n", {"total_row": False}, "visits", [1, 2, 9]),
    ],
)
def test_an_ambiguity_names_its_line_and_the_choice_that_settles_it(read, text, choice, column, values):
    with pytest.raises(Refusal, match=r"Line \d of export.csv") as refused:
        read(text)

    assert [refused.value.field] == list(choice)
    assert read(text, **choice)[column] == values


def _encrypted_zip():
    content = bytearray(as_zip({"a.csv": "a,b\n1,2\n"}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


def _zip_that_unpacks_too_large():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("a.csv", "a,b\n")
        archive.filelist[0].file_size = 1 << 30
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty_file"),
        (b"\xef\xbb\xbf\r\n", "empty_file"),
        (b'"No data available."\n', "empty_file"),
        ("\n".join(exports.GOOGLE_CAMPAIGNS.splitlines()[:3]), "empty_file"),
        ("Campaign report\nAll time\nCampaign,Impr.,Cost\nTotal: Account,0,0.00\n", "empty_file"),
        (b"%PDF-1.7\n1 0 obj", "unsupported_file"),
        (bytes(range(256)) * 4, "unsupported_file"),
        (b"<!DOCTYPE html>\n<p>Sign in</p>", "unsupported_file"),
        (as_zip({"a.png": "x"}), "unsupported_file"),
        (as_workbook(Data=[["a"], [1]])[:-200], "corrupt_file"),
        (as_zip({"xl/workbook.xml": "<"}), "corrupt_file"),
        ('Shop,Visits\n"A,1\nB,2\n"C",3\n', "corrupt_file"),
        ('Shop,Visits\nA,1\nB,"2,0', "corrupt_file"),
        (b"\xd0\xcf\x11\xe0" + bytes(508) + "EncryptedPackage".encode("utf-16-le"), "encrypted_file"),
        (_encrypted_zip(), "encrypted_file"),
        (_zip_that_unpacks_too_large(), "file_too_large"),
        ("a\n" * 1_000_001, "file_too_large"),
        ("Campaign,Impr.,Cost\nA,1,x\nB,2,y\n", "unreadable_file"),
        ("Shop,Cost\nA,€5\nB,£6\n", "ambiguous_file"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.endswith("_file") else "",
)
def test_a_bad_file_is_refused_with_its_cause(read, content, code):
    with pytest.raises(Refusal) as refused:
        read(content)

    assert refused.value.code == code


@settings(max_examples=30)
@given(
    amounts=st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=1, max_size=6),
    marks=st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]),
    shape=st.sampled_from(["{}", "€{}", "{} €", "{} EUR"]),
    negative=st.sampled_from(["-{}", "({})", "−{}"]),
    separator=st.sampled_from(",;\t"),
)
def test_amounts_are_read_exactly_in_any_style(read, amounts, marks, shape, negative, separator):
    def written(amount):
        text = shape.format(
            f"{abs(amount):,.2f}".translate(str.maketrans(dict(zip(",.", marks, strict=True))))
        )
        return negative.format(text) if amount < 0 else text

    rows = [["Shop", "Cost"], *([f"Shop {at}", written(amount)] for at, amount in enumerate(amounts))]

    assert read(as_text(rows, separator))["cost"] == amounts


CELLS = [
    "",
    " ",
    "--",
    "Total",
    "A",
    "1",
    "1,234",
    "1.5",
    "5%",
    "€2",
    "1e99",
    "1/2/26",
    "2026-03-01",
    "a@x.example",
    '"',
    "# x",
    "#REF!",
]
HEADERS = [
    "",
    "Date",
    "Campaign",
    "Cost",
    "Clicks",
    "Impr.",
    "CTR",
    "Email",
    "Name",
    "Total",
    "Lineitem name",
    "Currency",
    "Status",
    "Nth day",
]


@settings(max_examples=60)
@given(
    header=st.lists(st.sampled_from(HEADERS), min_size=1, max_size=5),
    rows=st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=5),
)
def test_any_file_is_read_or_refused(read, header, rows):
    try:
        assert read(as_text([header, *rows])).about.rows > 0
    except Refusal as refusal:
        assert refusal.code.endswith("_file")


@pytest.mark.parametrize(
    "rows",
    [
        "A,Active,150,30\nTotal of 1 results,-,150,30",
        "A,Active,100,20\nB,Paused,50,10\nAll campaigns,Any,150,30",
        "A,Active,100,20\nB,Paused,50,10\n,Any,150,30",
    ],
)
def test_a_short_tables_total_counts_once(read, rows):
    assert read(f"Name,State,Leads,Taps\n{rows}\n").totals == {"leads": 150, "taps": 30}


@pytest.mark.parametrize(
    ("column", "no", "yes"),
    [("Email Suppressions", "[]", "[HARD_BOUNCE]"), ("Email hard bounce reason", "", "UNKNOWN_USER")],
)
def test_a_subscriber_whom_the_mail_service_suppressed_stays_so(read, column, no, yes):
    table = read(f"Email,Status,{column}\na@example.com,subscribed,{no}\nb@example.com,subscribed,{yes}\n")

    assert table["suppressed"] == [False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_in_the_last_of_many_rows_is_read(read, encoding):
    text = "Shop,Visits\n" + "The usual shop,1\n" * 15_000 + "Crème brûlée,1\n"

    assert read(text.encode(encoding))["shop"][-1] == "Crème brûlée"
