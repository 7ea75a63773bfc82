"""Finds the sentences of a job's description that ask for something. Benefits and boilerplate do not."""

import html
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from fairrank.matching.clauses import clauses_of, is_waived
from fairrank.matching.language import Language, folded
from fairrank.matching.sentences import BULLET, WORD, lines_of, sentences_in, without_bullet

Part = Literal["must", "may", "duties", "offers", "seeking", "other"]
"""What a part of a description holds. The names are those of the lists in languages.yaml. `other` has no known heading,
or one that says nothing."""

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
    label: str = ""
    """What stands before its colon, as `Languages` does."""


class Placed(NamedTuple):
    """A sentence, with the part that it stands in."""

    text: str
    part: Part
    label: str
    is_listed: bool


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
    if rest.strip() and is_short and not BULLET.match(first_line) and _heading(first_line, False, language) is None:
        return first_line, rest
    return None, description


def asked_in(description: str, language: Language) -> list[Asked]:
    """Returns what a description asks for. One without any heading or telling word is taken to ask for all it says."""
    asked: list[Asked] = []
    plain_statements: list[Asked] = []
    for placed in _sentences_by_part(description, language):
        if _is_boilerplate(placed, language):
            continue
        for clause in clauses_of(placed.text, language):
            text = folded(clause)
            if own_part := _part_of(text, placed.part, placed.is_listed, language):
                asked.append(Asked(clause, own_part, placed.label))
            elif not language["company"].search(text) and not is_waived(text, language):
                # In `SQL; Kafka is a plus`, the first is asked for more firmly than the second.
                is_set_off = clause != placed.text and not language["company"].search(folded(placed.text))
                (asked if is_set_off else plain_statements).append(Asked(clause, "seeking", placed.label))
    return asked or plain_statements


def _is_boilerplate(placed: Placed, language: Language) -> bool:
    text = folded(placed.text)
    if placed.part == "offers" or folded(placed.label) in language["terms"] or language["formalities"].search(text):
        return True
    # Among the requirements, `health insurance billing` is a skill and no benefit.
    names_a_skill = placed.is_listed or bool(language["knowing"].search(text))
    is_asked = placed.part in ("must", "may") and names_a_skill and not language["company"].search(text)
    return not is_asked and bool(language["offers"].search(text))


def _sentences_by_part(description: str, language: Language) -> Iterator[Placed]:
    part: Part = "other"
    was_listed = False
    lines = lines_of(description)
    for line, next_line in zip_longest(lines, lines[1:], fillvalue=""):
        is_listed = bool(BULLET.match(line))
        line = without_bullet(line)
        opens_something = line.endswith(":") or bool(BULLET.match(next_line))
        if not is_listed and (heading := _heading(line, opens_something, language)):
            part = heading
            was_listed = False
            continue
        if was_listed and not is_listed and len(line.split()) >= LEAST_PROSE_WORDS and part != "offers":
            part = "other"  # A paragraph under a list is no item of it.
        was_listed = is_listed
        line_part = part
        for sentence in sentences_in(line):
            label, colon, rest = sentence.partition(":")
            if colon and len(label.split()) <= MOST_HEADING_WORDS:
                # A label such as `Languages` or `Location` only says what kind of thing follows.
                own_part = _heading(label, False, language) or _part_of(folded(label), line_part, is_listed, language)
                line_part = own_part or line_part
                sentence = rest.strip()
            else:
                label = ""
            if sentence:
                yield Placed(sentence, line_part, label.strip(), is_listed)


def _heading(line: str, opens_something: bool, language: Language) -> Part | None:
    """The part that a line opens, if it is a heading.

    `Benefits` is one by its words. `Benefits administration` is a skill, unless it ends in a colon or a list follows.
    """
    words = WORD.findall(folded(line))
    if not 0 < len(words) <= MOST_HEADING_WORDS or line.endswith(".") or ":" in line[:-1]:
        return None
    parts: tuple[Part, ...] = ("offers", "may", "must", "duties")
    lists = [language[f"{name}_heading"] for name in (*parts, "any")]
    is_known = all(word in language.function_words or any(word in known for known in lists) for word in words)
    is_about = words[0] in (*ABOUT, "why") or words[:2] in (["life", "at"], ["working", "at"])
    if not (is_known or opens_something or is_about):
        return None
    if named := [part for part in parts if any(word in language[f"{part}_heading"] for word in words)]:
        return named[0]
    if "you" in words:  # As in `About you` and `Who you are`.
        return "must"
    if is_about or language["company"].search(" ".join(words)):
        return "offers"
    return _part_of(" ".join(words), "other", False, language) or "other"


def _part_of(text: str, part: Part, is_listed: bool, language: Language) -> Part | None:
    """What a folded sentence asks, by its own words or else by the part that it stands in."""
    if language["may"].search(text) and part != "duties":
        return "may"
    if is_waived(text, language):
        return None
    if part == "duties" and language["demands"].search(text):
        return "must"
    if part == "duties" and not is_listed and language["seeking"].search(text):
        return "seeking"
    if part != "other":
        return part
    for own_part in ("must", "seeking", "duties"):
        if language[own_part].search(text):
            return own_part
    if language["knowing"].search(text) and _is_about_the_applicant(text, language):
        return "must"
    return "duties" if is_listed else None


def _is_about_the_applicant(text: str, language: Language) -> bool:
    """`Solid experience with SQL` is, and `Acme is a maker of pumps with 30 years of experience` is not."""
    if language["company"].search(text):
        return False
    words = WORD.findall(text)
    opening = next((word for word in words if word not in language.function_words), "")
    opens_as_a_wish = opening.isdigit() or opening in language["filler"] or opening in language["knowing"]
    return opens_as_a_wish or "you" in words or len(words) < LEAST_PROSE_WORDS
