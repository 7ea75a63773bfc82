"""English words that never become terms, and the test for them."""

import re
import unicodedata
from functools import cache
from importlib.resources import files


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = _words(
    """a an the this that these those and or but nor so if then than as because while although though not no am is
    are was were be been being have has had having do does did can could will would shall should may might must about
    above across after against among at before below between by down during for from in into of off on onto out over
    since through to under until up upon with within without again also all any both each few more most other own
    same some such only just very too now once here there when where why how what which who whom whose ve ll re it
    its i me my mine myself we us our ours you your yours"""
)
PRONOUNS = _words(
    """he him his himself she her hers herself they them their theirs themself themselves ze zir hir xe xem xyr
    pronoun pronouns"""
)
TITLES = _words("mr mrs ms miss mx dr prof sir dame madam madame mme mlle herr frau sr sra srta jr rev lord lady")
GROUP_WORDS = _words(
    """man men mens woman women womens male males female females boy boys girl girls guy guys gal gals ladies lords
    masculine feminine feminist feminism gender nonbinary transgender lgbt lgbtq lgbtqia gay lesbian bisexual queer
    fraternity fraternities fraternal sorority sororities sororal brotherhood sisterhood
    father fathers mother mothers dad dads mom moms mum mums fatherhood motherhood paternity maternity pregnant
    husband husbands wife wives spouse boyfriend girlfriend fiance fiancee widow widower married divorced maiden nee
    son sons daughter daughters brother brothers sister sisters uncle uncles aunt aunts nephew nephews niece nieces
    grandfather grandmother grandson granddaughter grandpa grandma
    african asian caucasian hispanic latino latina latinos latinas latinx chicano chicana indigenous hbcu naacp
    christian catholic protestant baptist methodist lutheran mormon jewish muslim islamic hindu sikh buddhist
    church mosque synagogue"""
)
"""These tell a group wherever they stand, so a list item that holds one is left out too."""
GENDERED_ROLES = _words(
    """waiter waitress actor actress host hostess steward stewardess headmaster headmistress hero heroine king queen
    prince princess masseur masseuse seamstress seamster landlord landlady barmaid maid busboy busgirl cowboy cowgirl
    monk nun priest priestess bride groom ballerina ballerino comedienne manageress authoress sculptress governess
    patroness proprietress usherette mistress matron housewife househusband alumnus alumna alumnae alumni emeritus
    emerita"""
)
PERSONAL = _words(
    """name email mail phone telephone tel mobile cell fax contact address linkedin www http https gmail street st
    avenue ave road rd boulevard blvd apt apartment zip postcode born birth birthday dob age aged old retired
    black white native nationality citizen citizenship religion marital disabled disability veteran
    january february march april june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec"""
)
ENDS_IN_GENDER = re.compile(r"(?<!hu)(?<!ger)(?<!^ro)(?<!speci)(?<!regi)(?<!acu)(?<!abdo)m[ae]n$")
"""`chairman` and `saleswomen`, but not `human` or `specimen`."""
READABLE = re.compile(r"[23]d|(?!.*(?:19|20)\d\d)\D.{1,29}")
"""A word that is no number, year or initial."""
ROLES_THAT_ARE_SKILLS = frozenset({"host", "steward", "actor"})
TOOLS_THAT_END_IN_MAN = frozenset({"postman", "podman"})


@cache
def names() -> frozenset[str]:
    """Returns common first names and surnames, in lower case."""
    import yaml

    return _words(yaml.safe_load(files(__package__).joinpath("names.yaml").read_text(encoding="utf-8")))


def without_accents(word: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", word) if not unicodedata.combining(letter))


def may_be_term(word: str) -> bool:
    """Says whether a ranker may learn from a word of free text, which is given in lower case."""
    word = without_accents(word)
    if not READABLE.fullmatch(word) or ENDS_IN_GENDER.search(word):
        return False
    singulars = {word, word.removesuffix("s"), word.removesuffix("es")}
    if singulars & GENDERED_ROLES:
        return False
    barred_lists = (FUNCTION_WORDS, PRONOUNS, TITLES, GROUP_WORDS, PERSONAL, names())
    return not any(word in barred for barred in barred_lists)


def names_a_group(item: str) -> bool:
    """Says whether an item of a list tells the applicant's group.

    It bars less than `may_be_term`, because `Ruby`, `Postman` and `MS Excel` are skills when they stand in a list.
    """
    words = set(re.findall(r"[^\W_]+", without_accents(item.lower())))
    if words & GROUP_WORDS or words & PRONOUNS or (words & GENDERED_ROLES) - ROLES_THAT_ARE_SKILLS:
        return True
    if any(ENDS_IN_GENDER.search(word) for word in words - TOOLS_THAT_END_IN_MAN):
        return True
    # `MS` and `Host` do tell a group when they stand alone.
    return words <= TITLES | GENDERED_ROLES
