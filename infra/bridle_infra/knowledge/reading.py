"""Reads a file into passages. Files are untrusted and parsers can be slow, so it runs under `apart`."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import PurePosixPath

import msgspec

from bridle.text import clean
from bridle_infra.decoding import UnclearEncoding, decoded
from bridle_infra.knowledge.passages import Block, Edition, Passage, Section, cut
from bridle_infra.knowledge.plain import markdown_blocks, text_blocks
from bridle_infra.knowledge.terms import Lexicon, usual_language
from bridle_infra.refusal import Refusal
from bridle_infra.web.articles import read_article, whole_page
from bridle_infra.web.markup import HTML_TYPES

MOST_TEXT_BYTES = 10 << 20
MOST_PASSAGES = 20_000

_FORMATS = "Give Markdown, text, HTML, PDF or DOCX."
_SAMPLED_PASSAGES = 10
_NAMED = {
    **dict.fromkeys((".md", ".markdown", ".mdx", "text/markdown"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml", *HTML_TYPES), "html"),
    **dict.fromkeys((".pdf", "application/pdf"), "pdf"),
    ".docx": "docx",
}
_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
_ODD_SPACES = re.compile("[\xa0\u2000-\u200a\u202f]")
_UNPRINTED = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\ufeff]")  # With a terminal's colour codes.
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def read(content: bytes, filename: str, content_type: str, name: str, tenant_id: str) -> Edition:
    """Without a `name`, the document gets its page's title, or else `filename`."""
    format = _format_of(content, filename, content_type)
    title, blocks = _parse(content, format, content_type)
    name = name or clean(title)[:200] or filename
    sections = list(cut(_capped(blocks)))
    if not sections:
        raise _no_text(format)
    if len(sections) > MOST_PASSAGES:
        raise Refusal("file_too_large", f"The file has more than {MOST_PASSAGES:,} passages. Split it.")
    return edition_of(name, format, len(content), sections, tenant_id)


def edition_of(name: str, format: str, size: int, sections: list[Section], tenant_id: str) -> Edition:
    lexicon, stem = Lexicon(tenant_id), re.sub(r"\.\w{2,8}$", "", name)
    language = usual_language(each.text for each in sections[:: len(sections) // _SAMPLED_PASSAGES + 1])
    passages = [
        Passage(
            " > ".join(headings) or None,
            page,
            text,
            lexicon.of_passage(" ".join((stem, *headings[:-1])), "".join(headings[-1:]), text, language),
        )
        for headings, page, text in sections
    ]
    digest = sha256(msgspec.msgpack.encode((name, format, size, passages))).hexdigest()
    return Edition(name, format, size, digest, passages)


def read_whole(content: bytes, filename: str) -> str:
    """All of its text in one piece, with headings as in Markdown."""
    if (format := _format_of(content, filename, "")) == "html":
        blocks: Iterator[Block] = (Block(block.text, block.level) for block in whole_page(_text(content)))
    else:
        _, blocks = _parse(content, format, "")
    if not (text := "\n\n".join(f"{'#' * each.level} {each.text}".lstrip() for each in _capped(blocks))):
        raise _no_text(format)
    return text


_WHY_EMPTY = {
    "pdf": "If it is a scan, run text recognition (OCR) on it first.",
    "html": "If scripts draw the page, save it from a browser or as a PDF, and upload that.",
}


def _no_text(format: str) -> Refusal:
    return Refusal("empty_file", f"The file has no text. {_WHY_EMPTY.get(format, '')}".strip())


def _format_of(content: bytes, filename: str, content_type: str) -> str:
    """A file's own first bytes count for more than its name."""
    if not content.strip():
        raise Refusal("empty_file", "The file is empty.")
    named = _NAMED.get(content_type.partition(";")[0].strip().lower())
    named = named or _NAMED.get(PurePosixPath(filename).suffix.lower(), "text")
    if content.startswith(b"%PDF-"):
        return "pdf"
    if content.startswith(b"PK\x03\x04"):
        return "docx"
    if content.startswith(_OFFICE_CONTAINER):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise Refusal("encrypted_file", "The file has a password. Save a copy without it.")
        raise Refusal("unsupported_file", "The file is in an old Office format. Save it as DOCX or PDF.")
    if content.startswith(b"{\\rtf"):
        raise Refusal("unsupported_file", "The file is in Rich Text Format. Save it as DOCX or PDF.")
    return "html" if _PAGE.match(content) else named


def _parse(content: bytes, format: str, content_type: str) -> tuple[str, Iterator[Block]]:
    match format:
        case "pdf":
            from bridle_infra.knowledge.pdf import pdf_blocks

            return "", pdf_blocks(content)
        case "docx":
            from bridle_infra.knowledge.docx import docx_blocks

            return "", docx_blocks(content)
        case "html":
            # A server says how its page is encoded. A saved one may have lost that.
            article = read_article(content if content_type else _text(content), content_type)
            return article.title, (Block(block.text, block.level) for block in article.blocks)
    if len(content) > 2 * MOST_TEXT_BYTES:  # Whatever its encoding.
        raise _too_much_text()
    return "", (markdown_blocks if format == "markdown" else text_blocks)(_text(content))


def _text(content: bytes) -> str:
    try:
        found = decoded(content)
    except UnclearEncoding as unclear:
        raise Refusal("ambiguous_file", f"The file {unclear} Save it as UTF-8.") from None
    if not found:
        raise Refusal("unsupported_file", f"The file is not text in a known encoding. {_FORMATS}")
    return found.text


def _capped(blocks: Iterator[Block]) -> Iterator[Block]:
    size = 0
    for block in blocks:
        if text := _UNPRINTED.sub("", _ODD_SPACES.sub(" ", clean(block.text))).strip():
            if (size := size + len(text.encode())) > MOST_TEXT_BYTES:
                raise _too_much_text()
            yield block._replace(text=text)


def _too_much_text() -> Refusal:
    return Refusal("file_too_large", f"The file has more than {MOST_TEXT_BYTES >> 20} MiB of text. Split it.")
