"""The text of one PDF, DOCX or text file. A file that cannot be read gives the reason, and never an error."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import PurePosixPath
from threading import Lock
from typing import NamedTuple
from xml.etree import ElementTree

from fairrank.config.spelling import plain

LARGEST_FILE = 20_000_000
MOST_PAGES = 50
LONGEST_TEXT = 200_000
LARGEST_XML = 20_000_000
"""Of a DOCX file's text with its markup, unpacked."""
LEAST_PAGE_CHARACTERS = 20
"""A page with a picture and fewer characters is a scan."""
MOST_GARBLED = 0.05
"""The share of characters without a meaning from which a text is not to be trusted."""

# Why a person must read the file.
MISSING = "no file was found"
TOO_LARGE = f"the file is over {LARGEST_FILE // 10**6} MB"
TOO_LONG = f"the file has over {MOST_PAGES} pages or {LONGEST_TEXT:,} characters"
LOCKED = "the file has a password"
BROKEN = "the file is damaged"
UNREADABLE = "the file could not be opened"
NO_TEXT = "the file is a scan, or holds no text"
PARTLY_SCANNED = "some of the file's pages are scans"
GARBLED = "the file's text comes out garbled"
OTHER_FORMAT = "the file is no PDF, DOCX or text"

TEXT_SUFFIXES = (".txt", ".text", ".md", "")
ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp932 cp949 gb18030".split()
ZIP = b"PK\x03\x04"
OFFICE_97 = b"\xd0\xcf\x11\xe0"
"""The start of a .doc file, and of a DOCX file with a password."""
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
WORD_PARTS = re.compile(r"word/(header\d*|document\d*|footer\d*|footnotes)\.xml")
AFTER_ELEMENT = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
PDF_LINE_HYPHEN = re.compile("[\x02\ufffe](?:\r?\n)?|\u00ad\\s*\n")
"""How PDFium and soft hyphens mark a word that was broken at the end of a line."""
MEANINGLESS = re.compile("[\x00-\x08\x0e-\x1f\ufffd\ue000-\uefff]")
PDFIUM = Lock()
"""PDFium serves one thread at a time."""


class Document(NamedTuple):
    text: str | None = None
    check: str | None = None
    """Why a person must read the file, if so. There may be some text all the same."""


def extract(name: str, content: bytes) -> Document:
    """Reads a file by its content, since an applicant's file is often named for another format."""
    if len(content) > LARGEST_FILE:
        return Document(check=TOO_LARGE)
    suffix = PurePosixPath(name).suffix.lower()
    if b"%PDF-" in content[:1024]:
        return _tidied(_from_pdf(content))
    if content.startswith(ZIP):
        return _tidied(_from_docx(content, suffix))
    if content.startswith(OFFICE_97):
        return Document(check=LOCKED if "EncryptedPackage".encode("utf-16-le") in content else OTHER_FORMAT)
    if suffix in TEXT_SUFFIXES and not content.startswith(b"{\\rtf"):
        return _tidied(_from_text(content))
    return Document(check=BROKEN if suffix in (".pdf", ".docx") else OTHER_FORMAT)


def _tidied(document: Document) -> Document:
    if document.text is None:
        return document
    if len(document.text) > LONGEST_TEXT:
        return Document(check=TOO_LONG)
    text, meaningless = MEANINGLESS.subn(" ", plain(document.text).replace("\r\n", "\n").replace("\r", "\n"))
    if not any(map(str.isalpha, text)):
        return Document(check=NO_TEXT)
    return Document(text.strip(), GARBLED if meaningless > MOST_GARBLED * len(text) else document.check)


def _from_text(content: bytes) -> Document:
    import chardet

    encoding = chardet.detect(content, include_encodings=ENCODINGS)["encoding"]
    return Document(content.decode(encoding, "replace")) if encoding else Document(check=BROKEN)


def _from_pdf(content: bytes) -> Document:
    import pypdfium2 as pdfium

    texts = []
    has_scans = False
    with PDFIUM:
        try:
            with closing(pdfium.PdfDocument(content)) as pdf:
                if len(pdf) > MOST_PAGES:
                    return Document(check=TOO_LONG)
                for page in pdf:
                    text = page.get_textpage().get_text_range(errors="replace")
                    if len(text.strip()) < LEAST_PAGE_CHARACTERS:
                        has_scans |= any(True for _ in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
                    texts.append(text)
        except pdfium.PdfiumError as error:
            is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
            return Document(check=LOCKED if is_locked else BROKEN)
    return Document(PDF_LINE_HYPHEN.sub("", "\n".join(texts)), PARTLY_SCANNED if has_scans else None)


def _from_docx(content: bytes, suffix: str) -> Document:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        parts = [part for part in archive.infolist() if WORD_PARTS.fullmatch(part.filename)]
        if not parts:
            return Document(check=BROKEN if suffix == ".docx" else OTHER_FORMAT)
        if sum(part.file_size for part in parts) > LARGEST_XML:
            return Document(check=TOO_LONG)
        # The name is often in the header, and is looked for at the start.
        parts.sort(key=lambda part: ("header" not in part.filename, part.filename))
        roots = [ElementTree.fromstring(archive.read(part)) for part in parts]
        return Document("".join(text for root in roots for text in _texts_below(root)))
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, EOFError, RuntimeError, ValueError, LookupError):
        return Document(check=BROKEN)


def _texts_below(element: ElementTree.Element) -> Iterator[str]:
    """Yields what a reader sees, in tables and text boxes too. Hidden and deleted words are left out."""
    for child in element:
        tag = child.tag.rpartition("}")[2]
        if tag == "t":
            yield child.text or ""
        # A fallback repeats a text box for old programs, and a paragraph's properties hold tab stops.
        elif tag not in ("Fallback", "pPr", "rPr", "moveFrom") and not (tag == "r" and _is_hidden(child)):
            if tag == "txbxContent":
                yield "\n"
            yield from _texts_below(child)
            yield AFTER_ELEMENT.get(tag, "")


def _is_hidden(run: ElementTree.Element) -> bool:
    hiding = run.find(f"{WORD}rPr/{WORD}vanish")
    return hiding is not None and hiding.get(f"{WORD}val") not in ("0", "false", "off")
