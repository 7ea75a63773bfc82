import io
import zipfile

import docx
import pypdfium2 as pdfium
import pytest
from docx.oxml import parse_xml
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from benchmarks.resume_files import pdf
from fairrank.config.documents import PathPattern
from fairrank.sources.documents import extract as reasons
from fairrank.sources.documents.extract import extract

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
BOX = "<w:txbxContent><w:p><w:r><w:t>In a box</w:t></w:r></w:p></w:txbxContent>"
TEXT_BOX = f"""<w:r {WORD} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"><mc:AlternateContent>
<mc:Choice Requires="wps"><w:drawing>{BOX}</w:drawing></mc:Choice><mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback>
</mc:AlternateContent></w:r>"""


def saved(save, **options):
    content = io.BytesIO()
    save(content, **options)
    return content.getvalue()


def scan():
    figure = Figure()
    figure.figimage([[0, 1], [1, 0]])
    return saved(figure.savefig, format="pdf")


def bound(*contents):
    book = pdfium.PdfDocument.new()
    for content in contents:
        book.import_pages(pdfium.PdfDocument(content))
    return saved(book.save)


def locked():
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%b>/U<%b>>>/ID[<00><00>]" % (b"11" * 32, b"22" * 32)
    return pdf("Secret").replace(b"trailer<<", b"trailer<<" + lock)


def zipped(name, content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as parts:
        parts.writestr(name, content)
    return archive.getvalue()


def test_a_docx_gives_its_header_tables_and_text_boxes_once_and_no_hidden_words():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "In the header"
    paragraph = document.add_paragraph("Py")
    paragraph.add_run("thon").bold = True
    paragraph.add_run(" hidden").font.hidden = True
    paragraph._p.append(parse_xml(TEXT_BOX))
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Left", "Right"], strict=True):
        cell.text = text
    text, check = extract("cv.docx", saved(document.save))
    assert (list(filter(None, text.split("\n"))), check) == (
        ["In the header", "Python", "In a box", "Left", "Right"],
        None,
    )


def test_a_pdf_of_another_program_is_read_whatever_its_name():
    figure = Figure()
    figure.text(0.1, 0.5, "Gestión of the office's finance")
    assert extract("cv.docx", saved(figure.savefig, format="pdf")) == ("Gestión of the office's finance", None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_people_save_it(encoding):
    text = "José Muñoz\nGestión de proyectos y atención al cliente en Bogotá"
    assert extract("cv.TXT", text.replace("\n", "\r\n").encode(encoding)) == (text, None)


@pytest.mark.parametrize(
    ("name", "content", "check"),
    [
        ("a.pdf", scan, reasons.NO_TEXT),
        ("a.pdf", locked, reasons.LOCKED),
        ("a.pdf", lambda: pdf("Cut short")[:300], reasons.BROKEN),
        ("a.pdf", bytes, reasons.BROKEN),
        ("a.pdf", lambda: pdf("A line\n" * 3000), reasons.TOO_LONG),
        ("a.txt", lambda: b"a" * (reasons.LARGEST_FILE + 1), reasons.TOO_LARGE),
        ("a.txt", lambda: b" \n", reasons.NO_TEXT),
        ("a.docx", lambda: zipped("word/document.xml", "<a>"), reasons.BROKEN),
        ("a.docx", lambda: zipped("word/document.xml", "<a>" * 5000 + "</a>" * 5000), reasons.BROKEN),
        ("a.docx", lambda: zipped("word/document.xml", " " * (reasons.LARGEST_XML + 1)), reasons.TOO_LONG),
        ("a.docx", lambda: reasons.OFFICE_97 + "EncryptedPackage".encode("utf-16-le"), reasons.LOCKED),
        ("a.doc", lambda: reasons.OFFICE_97, reasons.OTHER_FORMAT),
        ("a.txt", lambda: b"{\\rtf1 SQL}", reasons.OTHER_FORMAT),
        ("a.jpg", lambda: b"\xff\xd8\xff", reasons.OTHER_FORMAT),
    ],
)
def test_a_file_that_cannot_be_read_gives_the_reason(name, content, check):
    assert extract(name, content()) == (None, check)


def test_a_scanned_page_among_others_is_named():
    text = "A cover letter, with enough words"
    assert extract("a.pdf", bound(pdf(text), scan())) == (text, reasons.PARTLY_SCANNED)


@given(st.sampled_from([b"", b"%PDF-1.4\n", b"PK\x03\x04"]), st.binary(), st.sampled_from(["a.txt", "a.pdf"]))
def test_any_bytes_give_text_or_a_reason(start, content, name):
    assert any(extract(name, start + content))


@pytest.mark.parametrize(
    ("pattern", "path", "key"),
    [
        ("{Id}.*", "john.smith.PDF", "john.smith"),
        ("{Id}.*", "old/12.pdf", None),
        ("{Id}_*.pdf", "12_john_smith.pdf", "12"),
        ("{Id}/*", "12/cover letter.docx", "12"),
        ("{Req}/cv-{Id}.pdf", "R1/CV-7.pdf", "R1\x007"),
    ],
)
def test_the_key_that_a_path_holds(pattern, path, key):
    assert PathPattern(f"/resumes/{pattern}").key_in(path) == key


@pytest.mark.parametrize("pattern", ["resumes/all.pdf", "resumes/{Id}*", "resumes/{A}{B}.pdf", "resumes/{Id}/../x"])
def test_a_pattern_that_could_give_someone_elses_file_is_refused(pattern):
    with pytest.raises(ValueError, match=r"column"):
        PathPattern(pattern)
