"""Takes the applicant's name and addresses out of a text, so that Ruby Jenkins gets no points for Ruby or Jenkins."""

import re

from fairrank.features.word_lists import names
from fairrank.matching.language import ENGLISH, folded, language

GAP = "…"
"""Stands where something was taken out."""

ADDRESS_MARK = re.compile(r"@|://|www\.|\.com/")
ADDRESS = re.compile(rf"(?<!\S)\S*?(?:{ADDRESS_MARK.pattern})[^\s|,;]*")
MAILBOX = re.compile(r"\b([^\W\d_]{3,30})[._]([^\W\d_]{3,30})\d{0,6}@")
CONTACT = re.compile(r"@|\d{3}[ .)-]+\d{3}")
NAME_WORD = r"[^\W\d_a-z](?:[^\W\d_]|['’-]){0,30}\.?"
OPENING = re.compile(
    r"\W*(?:(?i:curriculum vitae|r[eé]sum[eé]|cv|lebenslauf)\b(?: of)?\W*)?(?P<label>(?i:name|nombre|nom|nome) *: *)?"
    rf"(?P<name>{NAME_WORD}(?: (?:(?:van|von|de|del|der|da|la|bin|al) )*{NAME_WORD}){{0,3}})"
    r"(?P<alone> *(?:$|[\r\n|•·]|[-–—] |, [A-Z][A-Za-z]?[A-Z]\b))?"
)
"""The capitalised words that a text opens with, and whether they stand alone."""
NAME_LINE = re.compile(rf"^\W*({NAME_WORD}),? ({NAME_WORD})(?: *$| *[|•·–—-]| (?=[A-Z][a-z]))", re.MULTILINE)
"""Two capitalised words that open a line, as in `Jenkins, Ruby` and `Ruby Jenkins Senior Engineer`."""
MICROSOFT = "Access|Dynamics|Excel|Office|Outlook|Power|Project|SQL|Teams|Visio|Windows|Word"
TITLE = rf"(?:Mrs?|Ms(?!\.? (?:{MICROSOFT}))|Mx|Miss|Dr|Herr|Frau|Sra|Mme)\b"
TITLED = re.compile(rf"\b{TITLE}\.? {NAME_WORD}(?: {NAME_WORD})?")
MAY_BE_TITLED = re.compile(TITLE)
"""A pattern that opens with letters is searched for several times as fast."""
NO_NAME = re.compile(
    r"\b(?:develop|engineer|manage|analy|nurse|design|assistant|specialist|consultant|director|accountant|scientist"
    r"|technician|administrator|representative|summary|profile|skills|experience|education|objective|senior)",
)
"""A first line with one of these is a headline or a heading."""
SKILL_GOES_ON = r"(?:on|and|or|for|with|developer|programming|experience|pipelines?)\b"

HEAD_CHARACTERS = 300
HEADING_LINES = 5
LEAST_LINES = 2


def without_identity(text: str) -> str:
    """Returns the text with GAP in place of each address, and of the name wherever it is used as one."""
    name_words = _name_words(text[:HEAD_CHARACTERS])
    text = "\n".join([ADDRESS.sub(GAP, line) if _may_hold_address(line) else line for line in text.split("\n")])
    if MAY_BE_TITLED.search(text):
        text = TITLED.sub(GAP, text)
    if not name_words:
        return text
    # Searching for plain text is much quicker than compiling a pattern for each applicant.
    places = sorted(place for word in name_words for place in _places_of(word, text))
    pieces = []
    end = 0
    for start, stop in places:
        if start >= end and _is_used_as_name(text, start, stop, name_words):
            pieces.append(text[end:start])
            end = stop
    return GAP.join([*pieces, text[end:]])


def _may_hold_address(line: str) -> bool:
    return "@" in line or "/" in line or "www." in line


def _name_words(head: str) -> set[str]:
    """The words of the applicant's name, from the opening of the text and from an e-mail address there."""
    words = set()
    if mailbox := MAILBOX.search(head):
        words |= {part.capitalize() for part in mailbox.groups()}
    on_a_later_line = _name_beside_the_contact(head) if CONTACT.search(head) else set()
    words |= on_a_later_line
    opening = OPENING.match(head)
    # One word above a whole name is a headline, such as `Cashier`.
    if opening and _is_name(opening, head) and (" " in opening["name"] or not on_a_later_line):
        words |= {word.rstrip(".") for word in opening["name"].split()}
    return {form for word in words for form in (word, word.upper(), word.capitalize())}


def _name_beside_the_contact(head: str) -> set[str]:
    """The name in a heading that opens with something else, such as a title."""
    for line in NAME_LINE.finditer("\n".join(head.split("\n")[:HEADING_LINES])):
        words = {word.rstrip(".") for word in line.groups()}
        if not NO_NAME.search(folded(" ".join(words))) and any(folded(word) in names() for word in words):
            return words
    return set()


def _is_name(opening: re.Match[str], head: str) -> bool:
    words = opening["name"].rstrip(".").split()
    if opening["label"]:
        return True
    if NO_NAME.search(folded(opening["name"])):
        return False
    stands_alone = opening["alone"] is not None
    if stands_alone and CONTACT.search(head):
        return True
    if len(words) < 2:
        return False
    has_known_name = any(folded(word) in names() for word in words)
    # A cell of one line, such as `Apache Kafka`, has no heading.
    is_a_heading = stands_alone and head.count("\n") >= LEAST_LINES
    return has_known_name or (is_a_heading and not all(map(language(ENGLISH).has_word, words)))


def _places_of(word: str, text: str) -> list[tuple[int, int]]:
    places = []
    start = text.find(word)
    while start >= 0:
        stop = start + len(word)
        if not text[start - 1 : start].isalnum() and not text[stop : stop + 1].isalnum():
            places.append((start, stop))
        start = text.find(word, stop)
    return places


def _is_used_as_name(text: str, start: int, stop: int, name_words: set[str]) -> bool:
    """Whether a word of the name stands for the person here. In `built in Ruby`, and in a list, it does not."""
    before = text[max(0, start - 40) : start].rpartition("\n")[2]
    after = text[stop : stop + 40].partition("\n")[0]
    word_before = before.split()[-1].rstrip(".") if before.endswith(" ") and before.split() else ""
    word_after = after.split()[0].rstrip(".,;:") if after.startswith((" ", ". ")) and after.strip(". ") else ""
    if word_before in name_words or word_after in name_words:
        return True
    opens_the_text = start < HEAD_CHARACTERS and name_words.issuperset(re.findall(r"\w+", text[:start]))
    opens_a_sentence = not before.strip() or before.rstrip().endswith(".")
    is_subject = opens_a_sentence and re.match(rf" (?!{SKILL_GOES_ON})[a-z]", after)
    return opens_the_text or bool(is_subject) or after.startswith(("'s", "’s"))
