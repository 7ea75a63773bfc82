"""When two spellings are one name, and which group an applicant's answer to a sensitive question names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from fairrank.config.spelling import BAND, plain

INTERSECTION = " × "
"""Joins the names of attributes, or of groups, that are taken together."""
ALTERNATIVES = "\x1f"
"""Joins the answers of a person who is in the file of sensitive attributes more than once."""
SEVERAL = "; "
"""Joins the answers of a person who ticked several boxes."""
RARE = "(rare values)"
"""The group of those whose answer only a few people gave."""
OUTSIDE_BRACKETS = r"(?![^()]*\))"
ALWAYS_DIVIDES = re.compile(r"[|;\n\r\t•、]" + OUTSIDE_BRACKETS)
MAY_DIVIDE = re.compile(r"(?:[,/&+]| and )" + OUTSIDE_BRACKETS)
"""These also stand inside labels, as in `Asian, not Hispanic`."""
PRINTED_LIST = re.compile(r"""\[[^\[\]]*\]|\{.*\}|\(['"].*['"],?\)""", re.DOTALL)
"""A list as JSON, Python, numpy, Spark or Postgres prints it."""
PRINTED_ITEM = re.compile(r""""(.*?)"|'(.*?)'|([^,\s][^,]*)""")
PLAIN_MARKS = str.maketrans("‘’ʼ“”\u2010–—−", "'''\"\"----")
"""The quotes and dashes that a word processor puts in place of the keyboard's."""
LONGEST_ANSWERS = 500
"""A cell with more characters is free text, and is not divided into answers."""

GENDERS = {
    **dict.fromkeys(("f", "w", "female", "woman", "women", "weiblich"), "female"),
    **dict.fromkeys(("m", "male", "man", "men", "männlich"), "male"),
}
REFUSAL = re.compile(
    r"|unknown|unspecified|undisclosed|undeclared|missing|null|nan|n ?a|no (answer|response|selection)|withheld"
    r"|keine angabe|(i )?(do not|don ?t) know"
    r"|not (specified|disclosed|provided|stated|given|reported|indicated|known|available|applicable|answered|declared"
    r"|collected|selected|recorded|asked|identified)"
    r"|(i )?(would |d )?(declined?|refused?|opt(ed)? out"
    r"|(declined?s?|refused?|prefer(s|red)? not|prefers? to not|rather not|cho+ses? not|did not|wish not"
    r"|(do not|does not|don ?t) (wish|want))"
    r"( to)? (self )?(say|answer|identify|disclose|state|respond|specify|provide|report|share)"
    r"( this| that)?( information| question)?( at this time)?)"
)


def fold(name: str) -> str:
    """Returns the form under which names are compared: without case, and with single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def occupation_key(name: str) -> str:
    """Returns the form under which occupations are compared: also without typography, or a full stop at the end."""
    key = fold(plain(name)).translate(PLAIN_MARKS)
    return key.rstrip(". ") or key


def is_gender(attribute: str, values: set[str]) -> bool:
    """Says whether a column holds genders, by its name or by a whole word among its values.

    `W` is a woman in one column and white in another, so single letters prove nothing.
    """
    name = fold(attribute)
    if "gender" in name or {"sex", "geschlecht"} & set(re.split(r"[\W_]+", name)):
        return True
    return any(len(value) > 1 and _normalised(value) in GENDERS for value in values)


def groups_of(
    cells: Iterable[str], gender: bool, mapping: Mapping[str, str | None], known: Collection[str] = ()
) -> dict[str, str | None]:
    """Returns the group that each cell of a column names.

    It is None for a blank, a refusal, or rows of one person that disagree. Several answers are one group in any order.
    A comma divides them only if each part is an answer elsewhere in the column, or in one of the `known` groups.
    `gender` is what `is_gender` says of the column, and `mapping` holds the renames in `source.values`.
    """
    renames = {_normalised(old): _normalised(new or "") for old, new in mapping.items()}
    rows_of_cell = {cell: cell.split(ALTERNATIVES) for cell in cells}
    parts_of_row = {row: _parts(row, renames) for row in chain.from_iterable(rows_of_cell.values())}

    labels = _labels(set(chain.from_iterable(parts_of_row.values())))
    labels.update(renames)
    if gender:
        labels.update(GENDERS)
    for group in known:
        labels.update(group.split(SEVERAL))

    groups: dict[str, str | None] = {}
    for cell, rows in rows_of_cell.items():
        named = {_group(parts_of_row[row], labels, renames, gender) for row in rows} - {""}
        groups[cell] = named.pop() if len(named) == 1 else None
    return groups


def group_of(value: str, gender: bool, mapping: Mapping[str, str | None], known: Collection[str] = ()) -> str | None:
    """As `groups_of`, for one cell or for a name in the configuration."""
    return groups_of([value], gender, mapping, known)[value]


def _group(parts: list[str], labels: Collection[str], renames: Mapping[str, str], gender: bool) -> str:
    """Returns the name of the group that one row's parts make up, or "" if they hold no answer."""
    answers = set()
    for part in parts:
        typed_answers = [part] if part in renames else _divided(part, labels)
        for typed in typed_answers:
            answer = renames.get(typed, typed)
            if not _is_refusal(answer, gender):
                answers.add(answer)
    standard = {GENDERS.get(answer, answer) for answer in answers} if gender else answers
    name = SEVERAL.join(sorted(standard))
    # A combination can be renamed too. A single answer has been renamed already.
    return renames.get(name, name) if len(answers) > 1 else name


def _parts(cell: str, renames: Collection[str]) -> list[str]:
    """Cuts the cell wherever an answer surely ends, as at a semicolon or between the items of a printed list."""
    text = plain(cell).strip()
    if _normalised(text) in renames or len(text) > LONGEST_ANSWERS:
        return [_normalised(text)]
    if PRINTED_LIST.fullmatch(text) and not BAND.fullmatch(text):
        # Whichever group of the pattern has matched holds the item without its quotes.
        return [_normalised(item.group(item.lastindex or 0)) for item in PRINTED_ITEM.finditer(text[1:-1])]
    return [_normalised(part) for part in ALWAYS_DIVIDES.split(text)]


def _labels(parts: set[str]) -> set[str]:
    """Returns the labels that a form's boxes may have: the parts, and the pieces of any that occurs in two orders.

    `Asian, White` beside `White, Asian` shows that each word is a box of its own.
    """
    sequences = {tuple(map(_normalised, MAY_DIVIDE.split(part))) for part in parts if len(part) <= LONGEST_ANSWERS}
    order_counts = Counter(frozenset(pieces) for pieces in sequences)
    labels = set(parts)
    for pieces, order_count in order_counts.items():
        if order_count > 1:
            labels |= pieces
    return labels - {""}


def _divided(text: str, labels: Collection[str]) -> list[str]:
    """Returns the labels that the text consists of, or else the text whole."""
    if len(text) > LONGEST_ANSWERS:
        return [text]
    finished = -1
    marks = [mark.span() for mark in MAY_DIVIDE.finditer(text)]
    # For each place at which a label may start, the labels that make up the text before it.
    labels_before: dict[int, list[str]] = {0: []}
    for end, next_start in [*marks, (len(text), finished)]:
        # The latest start gives the most labels.
        for start in reversed(list(labels_before)):
            label = _normalised(text[start:end])
            if label in labels:
                labels_before[next_start] = [*labels_before[start], label]
                break
    answers = labels_before.get(finished, [text])
    # `Other/Unknown` is one box, though `Other` and `Unknown` may be boxes too.
    if "/" in text and any(_is_refusing_phrase(answer, gender=False) for answer in answers):
        return [text]
    return answers


def _is_refusal(answer: str, gender: bool) -> bool:
    """Says whether an answer names no group, as `Prefer not to say` and `Unknown/Declined` do."""
    return _is_refusing_phrase(answer, gender) or all(_is_refusing_phrase(part, gender) for part in answer.split("/"))


def _is_refusing_phrase(answer: str, gender: bool) -> bool:
    # Workday adds the country in brackets, and database dumps write a null as \N.
    phrase = re.sub(r"(?<=\w) \(.*\)$|^\\n$", "", answer)
    words = re.sub(r"[\W_]+", " ", phrase).strip()
    # `None` is a real answer to a question such as that of disability.
    return bool(REFUSAL.fullmatch(words)) or (gender and words == "none")


def _normalised(value: str) -> str:
    """Returns the one spelling of an answer: folded, and without typography or the punctuation around it."""
    text = fold(plain(value)).replace("\u2010", "-").strip(" ,;:!\"'“”")
    # A last full stop goes, unless there are others: that of `U.S.` belongs to it.
    text = re.sub(r"^([^.]*)\.+$", r"\1", text).strip()
    # A column of codes with gaps comes out of pandas as 1.0 and 2.0.
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)
