"""Finds the sentences of a job's description that ask for something. Benefits and boilerplate do not."""

import html
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from fairrank.matching.language import Language, folded
from fairrank.matching.sentences import BULLET, WORD, lines_of, sentences_in, without_bullet

Part = Literal["must", "may", "duties", "offers"]
"""What a part of a description holds. The names are those of the lists in languages.yaml."""

LINE_TAG = re.compile(r"</?(?:p|br|div|ul|ol|h\d|tr)\b[^<>]*>|</li>", re.IGNORECASE)
ITEM_TAG = re.compile(r"<li\b[^<>]*>", re.IGNORECASE)
OTHER_TAG = re.compile(r"</?[a-zA-Z][^<>]*>|\*\*|^#+ ", re.MULTILINE)
ABOUT = frozenset("about sobre uber over despre".split())
MOST_HEADING_WORDS = 7
MOST_TITLE_WORDS = 8
LEAST_PROSE_WORDS = 9
TITLE_LABEL = re.compile(r"(?:job title|title|position|role) *: *", re.IGNORECASE)


class Asked(NamedTuple):
    """A sentence that asks for something."""

    text: str
    part: Part


def without_markup(description: str) -> str:
    """Tracking systems export descriptions as HTML or Markdown."""
    text = LINE_TAG.sub("\n", ITEM_TAG.sub("\n- ", description))
    return html.unescape(OTHER_TAG.sub("", text))


def title_and_rest(description: str, language: Language) -> tuple[str | None, str]:
    """Takes the title from a description whose first line is one."""
    first_line, _, rest = description.strip().partition("\n")
    if label := TITLE_LABEL.match(first_line):
        return first_line[label.end() :].strip(), rest
    first_line = first_line.strip()
    is_short = len(first_line.split()) <= MOST_TITLE_WORDS and not first_line.endswith(".") and ":" not in first_line
    if rest.strip() and is_short and not BULLET.match(first_line) and _heading(first_line, language) is None:
        return first_line, rest
    return None, description


def asked_in(description: str, language: Language) -> list[Asked]:
    """Returns what a description asks for. One without any heading or telling word is taken to ask for all it says."""
    asked = []
    plain_statements = []
    for sentence, part, is_listed in _sentences_by_part(description, language):
        text = folded(sentence)
        if part == "offers" or language["offers"].search(text):
            continue
        if own_part := _part_of(text, part, is_listed, language):
            asked.append(Asked(sentence, own_part))
        elif not language["company"].search(text) and not _is_waived(text, language):
            plain_statements.append(Asked(sentence, "must"))
    return asked or plain_statements


def _sentences_by_part(description: str, language: Language) -> Iterator[tuple[str, Part | None, bool]]:
    """Yields each sentence with the part that it stands in, and whether it is an item of a list."""
    part: Part | None = None
    was_listed = False
    for line in lines_of(description):
        is_listed = bool(BULLET.match(line))
        line = without_bullet(line)
        if not is_listed and (heading := _heading(line, language)):
            part = heading
            was_listed = False
            continue
        if was_listed and not is_listed and len(line.split()) >= LEAST_PROSE_WORDS and part != "offers":
            part = None  # A paragraph under a list is no item of it.
        was_listed = is_listed
        line_part = part
        for sentence in sentences_in(line):
            label, colon, rest = sentence.partition(":")
            if colon and len(label.split()) <= MOST_HEADING_WORDS:
                # Any other label, as in `Location: Leeds`, says what kind of thing follows.
                line_part = _heading(label, language) or _part_of(folded(label), line_part, is_listed, language)
                sentence = rest.strip()
                if not sentence:
                    part = line_part = _heading(label, language) or _part_of(folded(label), None, False, language)
            if sentence:
                yield sentence, line_part, is_listed


def _heading(line: str, language: Language) -> Part | None:
    """The part that a line opens. `Benefits` opens one, and the skill `Benefits administration` does not."""
    words = WORD.findall(folded(line))
    if not 0 < len(words) <= MOST_HEADING_WORDS:
        return None
    parts: tuple[Part, ...] = ("offers", "may", "duties", "must")
    named = [part for part in parts if any(word in language[f"{part}_heading"] for word in words)]
    lists = [language[f"{name}_heading"] for name in (*parts, "any")]
    if not all(word in language.function_words or any(word in known for known in lists) for word in words):
        # As in `About Acme` and `Why Acme?`.
        return "offers" if words[0] in (*ABOUT, "why") and not line.endswith(".") else None
    text = " ".join(words)
    if text in ("who you are", "what we are looking for") or (language["must"].search(text) and "may" not in named):
        return "must"
    return named[0] if named else None


def _part_of(text: str, part: Part | None, is_listed: bool, language: Language) -> Part | None:
    """What a folded sentence asks, by its own words or else by the part that it stands in."""
    if language["may"].search(text) and part != "duties":
        return "may"
    if _is_waived(text, language):
        return None
    if part in ("must", "may"):
        return part
    if part is None and language["must"].search(text):
        return "must"
    if part == "duties" or language["duties"].search(text):
        return "duties"
    if language["knowing"].search(text) and not language["company"].search(text):
        return "must"
    return "duties" if is_listed else None


def _is_waived(text: str, language: Language) -> bool:
    """As in `No experience of SQL is needed`."""
    negation = language["negations"].search(text.replace("t-sql", ""))
    return bool(negation and (language["must"].search(text) or language["knowing"].search(text)))
