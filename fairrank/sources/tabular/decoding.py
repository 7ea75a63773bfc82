"""Bytes to blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from fairrank.errors import InputError
from fairrank.progress import say
from fairrank.sources.tabular import limits

# What spreadsheets write. Among all of chardet's encodings, a rare one often wins on a short table.
_ENCODINGS = (
    "utf-8 utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp932 cp949 gb18030 big5"
)
_LEAST_CONFIDENCE = 0.04
"""With few accents to go by, chardet takes some Western files for others, and gives them a lower confidence."""
_PASTED_UTF8 = re.compile(rb"\xc3[\x9f-\xbc]")
"""The commonest accented letters in UTF-8. In a Western file they would decode without an error, as `Ã¤`."""
_UNDECODABLE = "\ufffd"


def blocks(name: str, stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """Yields the stream in blocks of UTF-8, in which every line ends in a line feed.

    Without `encoding`, it is guessed from the first block that is more than ASCII.
    """
    decoder = None
    unfinished_line = b""
    line_number = 1
    is_last = False
    while not is_last:
        data = stream.read(limits.BLOCK_BYTES)
        is_last = len(data) < limits.BLOCK_BYTES
        # UTF-16 and UTF-32 can pass for ASCII, but for their zero bytes.
        if not encoding and (not data.isascii() or b"\0" in data[:4]):
            encoding = _guess_encoding(name, data, line_number)
        if encoding:
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            try:
                data = _as_utf8(data, encoding, decoder, is_last)
            except UnicodeError as error:
                row = line_number + _lines_before(error, encoding)
                raise InputError(
                    f"{name}, row {row}: the text is not all in the encoding {encoding}. "
                    "Retype that row's special characters, or set source.encoding."
                ) from None

        data = unfinished_line + data
        end = len(data) if is_last else _end_of_whole_lines(data)
        unfinished_line = data[end:]
        limits.check(
            f"{name}, row {line_number}", "the line's length in bytes", len(unfinished_line), limits.LINE_BYTES
        )
        block = _with_line_feeds(_without_byte_order_marks(data[:end]))
        if block:
            yield block if block.endswith(b"\n") else block + b"\n"
        line_number += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _as_utf8(data: bytes, encoding: str, decoder: codecs.IncrementalDecoder, is_last: bool) -> bytes:
    """Converts the next bytes of a file. Raises a UnicodeError if they are not in its encoding."""
    if encoding in ("cp1250", "cp1252") and (pasted := _PASTED_UTF8.search(data)):
        raise UnicodeDecodeError(encoding, data, pasted.start(), pasted.end(), "")
    text = decoder.decode(data, is_last)
    return data if encoding == "utf-8" else text.encode()


def _lines_before(error: UnicodeError, encoding: str) -> int:
    """Counts the whole lines that were decoded before the error."""
    sound_bytes = getattr(error, "object", b"")[: getattr(error, "start", 0)]
    return len(re.findall("\r\n?|\n", sound_bytes.decode(encoding, "replace")))


def _end_of_whole_lines(data: bytes) -> int:
    # A carriage return in the last place may be half of a line end.
    return max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1


def _without_byte_order_marks(block: bytes) -> bytes:
    # Looking for one byte is much faster than looking for three.
    return block.replace(codecs.BOM_UTF8, b"") if b"\xef" in block else block


def _with_line_feeds(block: bytes) -> bytes:
    """Turns the line ends of Windows and of old Macs into line feeds."""
    if b"\r" not in block:
        return block
    codes = np.frombuffer(block, np.uint8)
    after_returns = codes.take(np.flatnonzero(codes == ord("\r")) + 1, mode="clip")
    if (after_returns == ord("\n")).all():
        return block.replace(b"\r", b"")  # The usual case, and the faster.
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _guess_encoding(name: str, data: bytes, line_number: int) -> str:
    """Returns the encoding of a block that starts at `line_number`. Refuses the file if it is unclear."""
    may_be_wide = b"\0" in data[:200]
    if not may_be_wide:
        if _is_mostly_utf8(data):
            return "utf-8"
        # Only the lines with special characters say anything.
        telling = {number: line for number, line in enumerate(data.splitlines(), line_number) if not line.isascii()}
        data = b"\n".join(telling.values())
        line_number = min(telling)
    import chardet

    guess = chardet.detect(data, include_encodings=_ENCODINGS.split())
    encoding = codecs.lookup(guess["encoding"] or "utf-8").name
    text = data.decode(encoding, "replace")
    may_be_western = guess["confidence"] < _LEAST_CONFIDENCE and text != data.decode("cp1252", "replace")
    # chardet takes Croatian đ and Turkish ş and ı for the Icelandic ð, þ and ý.
    may_be_eastern = encoding == "cp1252" and re.search("[ðþý]", text.lower())
    if may_be_western or may_be_eastern:
        raise InputError(
            f"{name}, row {line_number}: the encoding is unclear, though it may be {encoding}. Set source.encoding."
        )
    if not encoding.startswith("utf"):
        say(f"{name}: read as {encoding}. If letters come out wrong, set source.encoding.")
    return encoding


def _is_mostly_utf8(data: bytes) -> bool:
    """Says whether at least half of the special characters are sound UTF-8.

    chardet takes UTF-8 with one stray byte for a code page, which would garble every other letter.
    """
    text = data.decode(errors="replace")
    if _UNDECODABLE not in text:
        return True
    special_count = len(text) - len(text.encode("ascii", "ignore"))
    return 2 * text.count(_UNDECODABLE) <= special_count
