"""Text without the typography that PDFs, web forms and East Asian keyboards add to it."""

import re
import unicodedata

INVISIBLE = re.compile("[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
"""Soft hyphens, zero-width characters, marks of direction and variation selectors."""
BAND = re.compile(r"[(\[]-?(?:[\d.]+|inf), (?:-?[\d.]+|inf)[)\]]")
"""A band as `pandas.cut` labels it, such as `(20, 30]`. In two square brackets it may be a list of numbers too."""


def plain(text: str) -> str:
    """Returns the text in its plainest characters: `ﬁnance` with a ligature is `finance`, and `Ｍａｌｅ` is `Male`."""
    if text.isascii():
        return text
    # NFKC would glue the letters TM to the word.
    return unicodedata.normalize("NFKC", INVISIBLE.sub("", text).replace("™", " "))
