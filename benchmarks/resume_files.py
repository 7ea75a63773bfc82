"""Writes a résumé's text as a plain PDF, DOCX or text file."""

import io
import textwrap
import zipfile
import zlib
from pathlib import Path
from xml.sax.saxutils import escape

LINE_WIDTH = 95
PAGE_LINES = 55
OFFICE = "http://schemas.openxmlformats.org"
DOCX_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{OFFICE}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Override PartName="/word/document.xml" '
    'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{OFFICE}/package/2006/relationships"><Relationship Id="r1" '
    f'Type="{OFFICE}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>',
}


def write(folder: Path, name: str, text: str) -> None:
    """Most are PDF files. One in a hundred is missing, has no text or is cut short."""
    lot = zlib.crc32(name.encode()) % 300
    if lot == 0:
        return
    if lot < 3:
        (folder / f"{name}.pdf").write_bytes(pdf("") if lot == 1 else pdf(text)[:400])
    elif lot < 210:
        (folder / f"{name}.pdf").write_bytes(pdf(text))
    elif lot < 270:
        (folder / f"{name}.docx").write_bytes(docx(text))
    else:
        (folder / f"{name}.txt").write_text(text, "utf-8")


def pdf(text: str) -> bytes:
    """Long lines are broken at the page's width, as a real one's are."""
    lines = [part for line in text.split("\n") for part in textwrap.wrap(line, LINE_WIDTH) or [""]]
    pages = [lines[start : start + PAGE_LINES] for start in range(0, len(lines), PAGE_LINES)]
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 612 792]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        shown = " ".join(f"<{line.encode('cp1252', 'replace').hex()}> '" for line in page)
        stream = zlib.compress(f"BT /F 10 Tf 13 TL 50 760 Td {shown} ET".encode())
        objects.append(
            b"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>" % (len(objects) + 2)
        )
        objects.append(b"<</Length %d/Filter/FlateDecode>>stream\n%b\nendstream" % (len(stream), stream))
    content = b"%PDF-1.4\n"
    index = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    return (
        content + index + b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(content))
    )


def docx(text: str) -> bytes:
    paragraphs = "".join(f"<w:p><w:r><w:t>{escape(line)}</w:t></w:r></w:p>" for line in text.split("\n"))
    document = f'<w:document xmlns:w="{OFFICE}/wordprocessingml/2006/main"><w:body>{paragraphs}</w:body></w:document>'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in (DOCX_PARTS | {"word/document.xml": document}).items():
            archive.writestr(name, part)
    return content.getvalue()
