"""Which words of a sentence are denied or only wished for: `no experience with SQL` shows no SQL."""

from collections.abc import Sequence
from itertools import takewhile

from fairrank.matching.language import Language, any_language, folded
from fairrank.matching.sentences import ITEM_END, Sentence, Word

REACH = 6
"""A word of knowing within so many words of a negation makes it deny all that follows."""
PREPOSITIONS = frozenset("at by for from in of on to with".split())
"""These end that reach."""
AUXILIARIES = frozenset("can could did do does had has have".split())


def denied_words(sentence: Sentence, language: Language | None) -> set[int]:
    """Returns where each denied word starts. `language` is the one that the sentence is written in, if known.

    A negation about something else denies only the next word: `with no downtime on Kubernetes` does show Kubernetes.
    """
    # In Portuguese, `no` denies nothing.
    negations = language["negations"] if language else any_language("negations")
    knowing = any_language("knowing")
    words = sentence.words
    denied: list[Word] = []
    for place, word in enumerate(words):
        if word.folded not in negations or _is_no_negation(sentence, word):
            continue
        following = words[place + 1 :]
        in_its_item = [later for later in following if later.item == word.item]
        within_reach = takewhile(lambda later: later.folded not in PREPOSITIONS, in_its_item[:REACH])
        if all(later.folded in knowing for later in in_its_item) and _follows_a_label(sentence, place):
            # As in `SQL: none`, or `SQL (no experience)`.
            denied += [earlier for earlier in words if earlier.item == word.item - 1]
        elif any(later.folded in knowing for later in within_reach):
            denied += _up_to_a_contrast(following)
        else:
            content = [later for later in in_its_item if later.folded not in any_language("function")]
            # In `have not written SQL`, the next word is only the verb.
            denies_a_verb = word.folded in ("t", "never") or (place > 0 and words[place - 1].folded in AUXILIARIES)
            denied += _up_to_a_contrast(content[: 2 if denies_a_verb else 1])
    if wish := any_language("wishing").search(folded(sentence.text)):
        has_an_object = not ITEM_END.match(sentence.text, wish.end())  # `Quick to learn, and neat` has none.
        denied += _up_to_a_contrast([word for word in words if has_an_object and word.start >= wish.end()])
    return {word.start for word in denied}


def _is_no_negation(sentence: Sentence, word: Word) -> bool:
    """The `t` of `haven't` negates, and that of `T-SQL` does not. Nor does the `no` of `no-code`."""
    if word.folded == "t":
        return sentence.text[word.start - 1 : word.start] not in ("'", "’")
    return sentence.text[word.end : word.end + 1] == "-"


def _follows_a_label(sentence: Sentence, place: int) -> bool:
    words = sentence.words
    between = sentence.text[words[place - 1].end : words[place].start] if place else ""
    return any(mark in between for mark in ":(-–—")


def _up_to_a_contrast(words: Sequence[Word]) -> Sequence[Word]:
    """The words before `but`, or before a new clause such as `and I use` or `, skilled in`."""
    for place, word in enumerate(words):
        opens_an_item = place > 0 and words[place - 1].item != word.item
        opens_a_clause = word.written == "I" or (opens_an_item and word.folded in any_language("knowing"))
        if opens_a_clause or word.folded in any_language("contrasts"):
            return words[:place]
    return words
