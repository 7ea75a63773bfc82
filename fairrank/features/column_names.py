"""Columns whose name alone says that they must not be learnt from."""

import re

from fairrank.config.spelling import plain
from fairrank.features.word_lists import without_accents

# Every pattern here is matched against what `plain_name` makes of a column's name.
GRADUATION = r"(grad|graduation|graduated|graduating|degree|diploma|matriculation)"
AGE = {
    "a date of birth or an age": (
        r"\b(birth|birth(day|date|year|dt)|(date|year)ofbirth|born|dob|d o b|yob|bday|geburts\w+|geboren|naissance"
        r"|nacimiento)\b|^((candidate|applicant|employee|current|your|what is your) )?"
        r"(age|alter|lebensalter|edad)(group|band|range)?($| (in|at|on|years|yrs|group|band|range|bracket|category))"
        r"|\byears old\b|\bhow old\b"
    ),
    "a year of graduation, which tells age": (
        rf"\b{GRADUATION} ?(\w+ )?(year|yr|date|dt)\b|\b(year|yr|date|years since) (of )?{GRADUATION}\b"
        r"|\b(class of$|class year|yog|abschlussjahr|abiturjahr)\b"
    ),
}
PERSON = (
    r"\b(first|last|given|family|middle|full|maiden|preferred|candidate|applicant) ?name$"
    r"|^name$|\b(surname|forename|vorname|nachname|salutation|anrede|pronouns?)$"
)

BEFORE = r"(?:is|has|eeoc?|home|emp|employee|applicant|candidate|cand|num|protected|primary|us|mailing|address|selfid)?"
AFTER = (
    r"(?:status|stat|sts|desc|description|id|code|cd|flag|flg|ind|indicator|type|group|grp|category|cat|yn|atbirth)*"
)
"""What databases glue to a word, as in `MARITALSTATUSID`."""
ALONE = r"^(?:(?:is|has|have|do|are|you|a|the|your|any|of|number|no|num|candidate|applicant|employee) )*{}(?: {})*$"
"""For words that mean something else in a longer name: `Children` is a trait, and `Works with children` is not."""
NONE = r"(?!)"
"""Matches nothing."""
POSTCODE = "a home postcode"
TRAITS = {
    "sex or gender": (r"(?:trans)?gender\w*|sex[eo]?|geschlecht|genero|non ?binary", r"(?:fe)?male|(?:wo)?man|trans"),
    "race or ethnicity": (
        r"race|racial|raza|ethni\w+|etnia|raceeth\w*|hispanic\w*|latin[oax]s?|(?:african|asian) ?american"
        r"|caucasian|caste|trib(?:e|al (?:affiliation|member\w*|enrol\w+))|maori"
        r"|indigenous|aboriginal|(?:american|alaskan?) ?(?:indian|native)|native ?(?:american|hawaiian)"
        r"|pacific ?islander|minority|bame|bipoc|urm|(?:skin|person of|people of) colou?r|(?:two|2) or more races",
        r"black|white|asian|colou?r|hisp|eth",
    ),
    "national origin": (
        r"nationalit\w+|nacionalidad|(?:national|country ?of|place ?of|region ?of) ?origin|origin ?country|ancestry"
        r"|herkunft\w*|birth ?(?:place|country|city)|(?:place|country|city) ?of ?birth|mother ?tongue"
        r"|(?:native|first) ?(?:country|language|speaker)|muttersprache|immigra\w+|migra(?:nt|tionshintergrund)"
        r"|refugee|language (?:spoken )?at home|home language",
        r"origin",
    ),
    "citizenship": (
        r"(?:non)?citizen\w*|staats(?:ang|burg|buerg)\w+|ciudadania|passport country|green ?card|permanent residen\w+",
        NONE,
    ),
    "religion": (
        r"religio\w+|konfession|creed|muslim|jewish|catholic|hindu|sikh|faith tradition",
        r"faith|belief|denomination|church",
    ),
    "disability or health": (
        r"disabilit\w+|disabled|handicap\w*|\w*behinder\w+|discapacidad|pwd|impairments?|neurodiver\w+"
        r"|(?:medical|health|chronic) ?(?:conditions?|illness|status)|long term illness|wheelchair user"
        r"|(?:reasonable|ada) (?:accommodation|adjustment)s?|accommodations? (?:needed|request\w*)",
        r"deaf|blind|health",
    ),
    "veteran status": (
        r"veteran[so]?|vevraa|(?:vet|military) ?stat\w*|military (?:service|branch|discharge)|(?:protected|era) vet"
        r"|(?:prior|ex|former|served in the) military|armed forces|reservist",
        r"vet|military",
    ),
    "pregnancy": (r"pregnan\w+|schwanger\w*|embaraz\w+|(?:maternity|paternity|parental) ?leave", r"maternity"),
    "marital or family status": (
        r"marital\w*|(?:un)?married|marriage|divorced|widowed|spouse|civil ?partner\w*|familienstand|dependa?e?nts"
        r"|(?:family|familial|civil|parental|parent|relationship|caregiver|carer) ?status|family ?size"
        r"|(?:estado|etat) civil|single parent|(?:caring|child ?care) responsibilit\w+|situation familiale"
        r"|(?:have|has|anzahl) (?:any )?(?:children|kids|kinder)|children under|dependa?e?nt count",
        r"children|kids|kinder|hijos|enfants|parent|dependent|single|relationship",
    ),
    "sexual orientation": (r"sexual\w*|(?:bi|homo|hetero)sexual|lgb\w*|gay|lesbian|queer", r"orientation"),
    POSTCODE: (
        r"zip|zipc\w+|post(?:al)? ?(?:code|cd)|postal(?! service)|zcta|plz|postleitzahl|pin ?code|eircode|census tract",
        NONE,
    ),
}
"""For each trait: words that name it anywhere in a column's name, and words that name it only by themselves."""
WORK = r"(?:experience|skills?|training|knowledge|studies|course|nursing|care|law|research|qualification)"
PAPERS = r"(?:certif\w+|licen[cs]e|degree|clearance|check|driver|operator)"
NOUN = r"(?: (?!(?:as|by|for|in|of|on|per|the|to|under|your)\b)\w+)"
BEFORE_WORK = re.compile(rf"{NOUN}{{0,3}} {WORK}\b|{NOUN}{{1,3}} {PAPERS}\b")
"""`Disability care experience` is what someone can do. `Gender (by law)` and `Disability certificate` are not."""
AFTER_WORK = re.compile(rf"\b{WORK} (?:working )?(?:with|in|on|supporting) ")
PLACE = r"(?:job|work|office|site|store|branch|requisition|req|position|facility|employer|company)"
NOT_AT_HOME = re.compile(rf"\b{PLACE}(?: location| address)? ?(?:zip|post|plz)|(?<!not) {PLACE}(?: location)?$")
"""The postcode of a workplace says nothing about the applicant."""


FORM_OF_ADDRESS = r"\b(?:salutation|honorific|pronouns?|anrede|name prefix)\b"


def plain_name(name: str) -> str:
    """Returns a name's words: `dateOfBirth`, `DATE_OF_BIRTH` and `EEODateOfBirth` all hold `date of birth`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", without_accents(plain(name)))
    return " ".join(re.findall(r"[a-z]+", spaced.lower()))


def forbidden(name: str) -> str | None:
    """Returns why the column is left out, if its name gives a reason."""
    words = plain_name(name)
    for trait in TRAITS:
        if _names_trait(words, trait):
            return f"Its name says that it holds {trait}, which is a protected trait or stands for one."
    for meaning, pattern in AGE.items():
        if re.search(pattern, words):
            return f"Its name says that it is {meaning}."
    if re.search(PERSON, words):
        return "Its name says that it is a person's name or form of address."
    return None


def tells_a_trait(name: str) -> bool:
    """Whether the column's name says that it holds a protected trait or a form of address. A name is neither."""
    words = plain_name(name)
    is_form_of_address = bool(re.search(FORM_OF_ADDRESS, words))
    return is_form_of_address or tells_age(name) or any(_names_trait(words, trait) for trait in TRAITS)


def tells_age(name: str) -> bool:
    return any(re.search(pattern, plain_name(name)) for pattern in AGE.values())


def _names_trait(words: str, trait: str) -> bool:
    if trait == POSTCODE and NOT_AT_HOME.search(words):
        return False
    anywhere, alone = TRAITS[trait]
    mentions = re.finditer(rf"\b{BEFORE}(?:{anywhere}){AFTER}\b", words)
    if any(not _is_about_the_work(mention) for mention in mentions):
        return True
    return bool(re.search(ALONE.format(f"{BEFORE}(?:{alone}){AFTER}", AFTER), words))


def _is_about_the_work(mention: re.Match[str]) -> bool:
    """Says whether a trait is mentioned as a field of work, as in `Experience with veterans`."""
    words = mention.string
    return bool(BEFORE_WORK.match(words, mention.end()) or AFTER_WORK.search(words, 0, mention.start()))
