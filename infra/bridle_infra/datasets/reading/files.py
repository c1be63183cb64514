"""The sheets of cells in a text file, a workbook or a ZIP of those."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from itertools import islice
from pathlib import PurePosixPath
from typing import TypeAlias

import python_calamine as calamine

from bridle_infra.datasets.choices import Choices, ambiguous
from bridle_infra.decoding import UnclearEncoding, decoded
from bridle_infra.refusal import Refusal

# A workbook's numbers stay numbers, since only a number that was written as text can be ambiguous.
Cell: TypeAlias = str | float
Row: TypeAlias = list[Cell]

MOST_UNPACKED_BYTES = 250 << 20
MOST_ROWS = 1_000_000
MOST_TABLES = 50

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ENCRYPTED_WORKBOOK = "EncryptedPackage".encode("utf-16-le")
_EMPTY_ZIP = b"PK\x05\x06"
_INVISIBLE = re.compile("[\x00\ufeff\u200b\u200e\u200f\u202a-\u202e]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_BINARY = re.compile("[\x01-\x08\x0e-\x19]")
_OTHER_FORMAT = re.compile(r'\s*(%PDF|\{\\rtf|<[!?]|<(html|table)|\{\s*"|\[\s*[{\[])', re.IGNORECASE)
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLED_LINES = 200
_CELLS_SHARED = 10_000
_SAVE_AS = "Save it as CSV or XLSX."


@dataclass
class Sheet:
    """`lines` has the number of each row's first line. A workbook's sheet has no `separator`."""

    place: str
    name: str
    rows: list[Row]
    lines: list[int]
    separator: str | None = None
    warnings: list[str] = field(default_factory=list)


def sheets_of(filename: str, content: bytes, choices: Choices) -> tuple[list[Sheet], list[str]]:
    """The sheets, and the names of an archive's files that are not tables."""
    if not content.startswith((_ZIP, _EMPTY_ZIP)):
        return _of_file(filename, content, choices), []
    with _Archive(filename, content) as archive:
        if archive.is_workbook:
            return _of_workbook(filename, content), []
        paths = {
            member: PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()
        }
        paths = {member: path for member, path in paths.items() if not path.name.startswith((".", "~$"))}
        tables = [member for member, path in paths.items() if path.suffix.lower() in _TABLES]
        tables = [member for member in tables if paths[member].suffix.lower() != ".txt"] or tables
        if not tables:
            raise Refusal("unsupported_file", f"{filename} holds no CSV, TSV or XLSX file.")
        if len(tables) > MOST_TABLES:
            raise too_many_tables()
        sheets = []
        room = MOST_UNPACKED_BYTES - archive.unpacked
        for member in tables:
            if (inner := archive.unpack(member)).startswith(_ZIP):
                with _Archive(member.filename, inner, room) as workbook:
                    room -= workbook.unpacked
            sheets += _of_file(member.filename, inner, choices) if inner.strip() else []
        return sheets, [member.filename for member in paths if member not in tables]


def too_many_tables() -> Refusal:
    return Refusal("file_too_large", f"The file has more than {MOST_TABLES} tables. Upload it in parts.")


class _Archive(zipfile.ZipFile):
    """Checked before anything is unpacked. `zipfile` never reads past a member's declared size."""

    def __init__(self, name: str, content: bytes, room: int = MOST_UNPACKED_BYTES) -> None:
        self._damaged = Refusal("corrupt_file", f"{name} is damaged or cut short. Download it again.")
        try:
            super().__init__(io.BytesIO(content))
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise self._damaged from None
        self.unpacked = sum(member.file_size for member in self.infolist())
        self.is_workbook = not _WORKBOOK_MEMBERS.isdisjoint(self.namelist())
        if any(member.flag_bits & 1 for member in self.infolist()):
            raise _encrypted(name)
        if self.unpacked > room:
            limit = f"{MOST_UNPACKED_BYTES >> 20} MiB"
            raise Refusal("file_too_large", f"{name} unpacks to more than {limit}. Upload it in parts.")

    def unpack(self, member: zipfile.ZipInfo) -> bytes:
        try:
            with self.open(member) as file:
                return file.read(member.file_size + 1)
        except NotImplementedError:
            raise Refusal(
                "unsupported_file", "The archive's compression is unusual. Unpack it first."
            ) from None
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError):
            raise self._damaged from None


def _encrypted(name: str) -> Refusal:
    return Refusal("encrypted_file", f"{name} is encrypted. Save a copy without the password.")


def _of_file(place: str, content: bytes, choices: Choices) -> list[Sheet]:
    if content.startswith((_ZIP, _OLD_OFFICE)):
        return _of_workbook(place, content)
    return [_of_text(place, content, choices)]


def _of_workbook(place: str, content: bytes) -> list[Sheet]:
    if content.startswith(_OLD_OFFICE) and _ENCRYPTED_WORKBOOK in content:
        raise _encrypted(place)
    can_merge = b"opendocument" not in content[:200]
    plain = lru_cache(_CELLS_SHARED)(_plain)
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [each.name for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
        if "Raw Data Report" in names:  # Meta's other sheet has the same rows, among several levels of sums.
            names = [name for name in names if name != "Formatted Report"]
        sheets = []
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=can_merge)
            _check_length(place, sheet.height)
            rows = [
                [
                    cell if type(cell) is float else plain(cell) if type(cell) is str else _written(cell)
                    for cell in row
                ]
                for row in sheet.to_python(preserve_errors=True)
            ]
            if can_merge:
                _unmerge(sheet, rows)
            first = (sheet.start or (0, 0))[0] + 1
            sheets.append(Sheet(f"{place}, sheet {name}", name, rows, list(range(first, first + len(rows)))))
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error):
            problem = f"{place} spans over 100 million cells. Delete any that lie far from the table."
            raise Refusal("file_too_large", problem) from None
        problem = f"{place} is damaged, has a password, or is not a workbook."
        raise Refusal("corrupt_file", f"{problem} {_SAVE_AS}") from None
    return sheets


def _unmerge(sheet: calamine.CalamineSheet, rows: list[Row]) -> None:
    """A name that is merged down several rows belongs to each. A figure must still count once."""
    first_row, first_column = sheet.start or (0, 0)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        merged, at = rows[max(0, top - first_row) : max(0, bottom - first_row + 1)], left - first_column
        if merged and 0 <= at < len(merged[0]) and isinstance(name := merged[0][at], str):
            for row in merged[1:] if any(map(str.isalpha, name)) or "-" in name[1:] else ():
                row[at] = name


def _written(cell: object) -> Cell:
    if type(cell) is int:
        return float(cell)
    if isinstance(cell, calamine.CellError):
        return cell.value
    return cell.isoformat() if isinstance(cell, date) else str(cell).lower()


def _plain(text: str) -> str:
    """Text that looks the same is the same, so that it groups and joins."""
    if text.isascii():
        return text.replace("\x00", "")
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ").replace("\u202f", " ")


def _of_text(place: str, content: bytes, choices: Choices) -> Sheet:
    try:
        found = decoded(content, choices.encoding)
    except UnclearEncoding as unclear:
        if unclear.likely:
            raise ambiguous(f"{place} {unclear}", "encoding", *unclear.likely) from None
        raise Refusal("unsupported_file", f"{place} {unclear} Save it as CSV UTF-8.") from None
    text = _plain(found.text if found else "")
    if not found or len(_BINARY.findall(text, 0, 4096)) > 2:
        problem = f"{place} is not text{f' in {choices.encoding}' if choices.encoding else ''}"
        raise Refusal("unsupported_file", f"{problem}, a workbook or a ZIP. {_SAVE_AS}")
    if _OTHER_FORMAT.match(text):
        raise Refusal(
            "unsupported_file", f"{place} is a document, a web page or JSON, not a table. {_SAVE_AS}"
        )
    lines = io.StringIO(text, newline="").readlines()
    _check_length(place, len(lines))
    if declared := lines and _DECLARED_SEPARATOR.fullmatch(lines[0]):
        lines[0] = "\n"
    csv.field_size_limit(2**31 - 1)  # For the whole process. The size of an upload bounds a cell.
    separator = declared[1] if declared else max(",;\t|", key=lambda each: _regularity(lines, each))
    sheet = Sheet(place, PurePosixPath(place).stem, *_parsed(place, lines, separator), separator)
    if not (choices.encoding or found.encoding.startswith("utf")) and (odd := _NOT_ASCII.search(text)):
        sample = text[max(0, odd.start() - 10) : odd.start() + 10]
        sheet.warnings.append(
            f"The file is not Unicode, and was read as {found.encoding}. If {sample!r} looks wrong, "
            "save it as CSV UTF-8, or upload it with the form field `encoding`."
        )
    return sheet


def _check_length(place: str, rows: int) -> None:
    if rows > MOST_ROWS:
        raise Refusal("file_too_large", f"{place} has more than {MOST_ROWS:,} lines. Upload it in parts.")


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """How many of the first rows this separator splits alike, and into how many cells."""
    rows = islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), _SAMPLED_LINES)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _parsed(place: str, lines: list[str], separator: str) -> tuple[list[Row], list[int]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    starts, read = [], 0
    # Equal cells share one string, which saves most of the memory and speeds up every later pass.
    first_seen: dict[Cell, Cell] = {}
    for row in reader:
        rows.append(list(map(first_seen.setdefault, row, row)))
        starts.append(read + 1)
        if len(first_seen) > _CELLS_SHARED:
            first_seen.clear()
        if reader.line_num > read + 1:
            _check_quotes(place, lines[read : reader.line_num], separator, read + 1)
        read = reader.line_num
    if lines and lines[-1].count('"') % 2 and lines[-1].rpartition('"')[0][-1:] in (separator, ""):
        _check_quotes(place, lines[starts[-1] - 1 :], separator, starts[-1])
    return rows, starts


def _check_quotes(place: str, lines: list[str], separator: str, line: int) -> None:
    """A stray quote is harmless within one line, but one that stays open would swallow the next rows."""
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        problem = f"A quote on line {line} of {place} is never closed."
        raise Refusal("corrupt_file", f"{problem} Remove it, or export the file again.") from None
