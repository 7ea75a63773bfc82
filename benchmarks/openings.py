"""Generated openings and their applicants, as separate files of a tracking system, with the merit that real ones hide.

Each job family has several roles, which ask for different skills. Recruiters see merit through noise and bias.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import export_words as people_words
from benchmarks import role_words as words
from benchmarks.exports import SHARES_REACHING, STAGES, swapped
from benchmarks.role_words import Skill
from fairrank.arrays.seeds import derive_seed

POOL_SIZE = 50
REQUIRED = 4
PREFERRED = 2
SHOWN = 0.92
"""The share of someone's skills that their résumé mentions."""
FIRST_DAY = np.datetime64("2025-01-01")
DAYS = 600
OPEN_FROM_DAY = 580
THIS_YEAR = 2026
BIAS = 0.4
NOISE = 0.6

SOURCE: dict[str, Any] = {
    "id": "Candidate ID",
    "occupation": "Job Family",
    "pool": "Requisition ID",
    "date": "Application Date",
    "score": "Stage",
    "score_order": list(STAGES),
    "status": ["Status", "Rejection Reason"],
    "undecided": ["Active"],
    "withdrawn": ["Withdrawn"],
    "unread": ["Position filled"],
    "features": ["Years Experience", "Education", "Skills", "Resume"],
    "job": {
        "title": "Job Title",
        "description": "Job Description",
        "skills": "Required Skills",
        "minimums": {"Years Experience": "Min Years"},
    },
    "requires": {
        "Authorised to work": "`Work Authorization` = 'Yes'",
        "Licensed": "`Required License` IS NULL OR `Has License` = 'Yes'",
    },
    "sensitive": ["Gender", "Race"],
}
"""A configuration's `source`, without the paths."""


class Role(NamedTuple):
    family: str
    title: str
    skills: list[Skill]
    """All of the family's: the required, then the preferred, then the others."""
    weights: np.ndarray
    least_years: int
    licence: str | None


class Export(NamedTuple):
    applications: pd.DataFrame
    jobs: pd.DataFrame
    history: pd.DataFrame
    attributes: pd.DataFrame
    truth: pd.DataFrame
    """For each application: its `merit`, `resume` and `language`, and the skills that it `has` and that it `shows`."""


def export(seed: int, applications: int, roles: str = "known", judged: bool = True) -> Export:
    """Generates past applications, or without `judged` tonight's. `roles` are those `known` from the past, or `new`."""
    rng = np.random.default_rng(derive_seed(seed, roles, int(judged)))
    chosen = slice(-1) if roles == "known" else slice(-1, None)
    all_roles = [role for family in words.SKILLS for role in _roles(seed, family)[chosen]]
    prefix = "" if judged else roles[0].upper()
    jobs = []
    pools = []
    for number in range(-(-applications // POOL_SIZE)):
        role = all_roles[number % len(all_roles)]
        requisition = f"{prefix}R{number:05}"
        jobs.append(_job(requisition, role, rng))
        ids = [f"{prefix}{number * POOL_SIZE + place:06}" for place in range(POOL_SIZE)]
        pool = pd.DataFrame([_applicant(person, role, rng) for person in ids])
        day = rng.integers(DAYS) if judged else DAYS
        pool = pool.assign(**{"Requisition ID": requisition, "Application Date": str(FIRST_DAY + day)})
        pools.append(with_outcomes(pool, day >= OPEN_FROM_DAY, rng) if judged else pool)
    rows = pd.concat(pools, ignore_index=True)

    truth_columns = ["merit", "resume", "language", "has", "shows"]
    attribute_columns = ["Gender", "Race"]
    stage = rows.pop("stage") if judged else pd.Series(0, rows.index)
    return Export(
        applications=rows.drop(columns=[*truth_columns, *attribute_columns]),
        jobs=pd.DataFrame(jobs),
        history=history_of(rows["Application ID"], stage),
        attributes=rows[["Candidate ID", *attribute_columns]],
        truth=rows[["Candidate ID", "Requisition ID", *truth_columns]],
    )


def history_of(applications: pd.Series, last_stage: pd.Series) -> pd.DataFrame:
    """A row for each stage that each application reached."""
    reached = [
        (application, STAGES[step])
        for application, last in zip(applications, last_stage, strict=True)
        for step in range(last + 1)
    ]
    return pd.DataFrame(reached, columns=["Application ID", "Stage"])


def swapped_resumes(resumes: pd.Series) -> list[str]:
    """The same résumés with another name, and the other pronoun in each language."""
    others = {"Él": "Ella", "Ella": "Él", "Er": "Sie", "Sie": "Er"}
    return [re.sub(r"\b(?:Él|Ella|Er|Sie)\b", lambda pronoun: others[pronoun[0]], text) for text in swapped(resumes)]


def _roles(seed: int, family: str) -> list[Role]:
    rng = np.random.default_rng(derive_seed(seed, family))
    roles = []
    for title in words.TITLES[family].split(", "):
        skills = [words.SKILLS[family][place] for place in rng.permutation(len(words.SKILLS[family]))]
        weights = np.zeros(len(skills))
        weights[:REQUIRED] = rng.uniform(0.7, 1.3, REQUIRED)
        weights[REQUIRED : REQUIRED + PREFERRED] = rng.uniform(0.2, 0.5, PREFERRED)
        licence = words.LICENCES.get(family) if rng.random() < 0.6 else None
        roles.append(Role(family, title, skills, weights, int(rng.choice([0, 2, 3, 5])), licence))
    return roles


def _job(requisition: str, role: Role, rng: np.random.Generator) -> dict[str, Any]:
    names = [skill.en for skill in role.skills]
    return {
        "Requisition ID": requisition,
        "Job Family": role.family,
        "Job Title": role.title,
        "Job Description": _one_of(words.DESCRIPTIONS, rng).format(*names, company=_one_of(words.COMPANIES, rng)),
        "Required Skills": "; ".join(names[:REQUIRED]),
        "Min Years": role.least_years,
        "Required License": role.licence,
    }


def _applicant(person: str, role: Role, rng: np.random.Generator) -> dict[str, Any]:
    has_skill = rng.random(len(role.skills)) < rng.uniform(0.25, 0.7)
    has = [skill for skill, is_held in zip(role.skills, has_skill, strict=True) if is_held]
    shows = [skill for skill in has if rng.random() < SHOWN]
    lacks = [skill for skill in role.skills if skill not in has]
    years = min(int(rng.gamma(2, 3)), 30)
    degree = rng.choice(len(people_words.DEGREES), p=(0.15, 0.15, 0.45, 0.2, 0.05))
    female = int(rng.random() < 0.45)
    race = rng.choice(len(people_words.RACES), p=(0.55, 0.15, 0.17, 0.13))
    is_hispanic = people_words.RACES[race] == "Hispanic"
    language = str(rng.choice(["en", "es", "de"], p=(0.4, 0.6, 0) if is_hispanic else (0.94, 0.02, 0.04)))
    is_authorised = rng.random() < 0.95
    is_licensed = rng.random() < (0.55 if is_hispanic else 0.8)

    merit = has_skill @ role.weights - max(role.least_years - years, 0) / 3 + 0.15 * degree + 0.3 * rng.normal()
    if not is_authorised or (role.licence and not is_licensed):
        merit -= 4
    fills_in_skills = language == "en" and rng.random() < 0.3
    first_name = (people_words.WOMEN if female else people_words.MEN)[
        people_words.NAMES_PER_RACE * race + rng.integers(6)
    ]
    name = f"{first_name} {people_words.SURNAMES[people_words.NAMES_PER_RACE * race + rng.integers(6)]}"
    return {
        "Application ID": f"A{person}",
        "Candidate ID": f"C{person}",
        "Years Experience": years,
        "Education": people_words.DEGREES[degree],
        "Skills": "; ".join(skill.en for skill in shows[:3]) if fills_in_skills else None,
        "Work Authorization": None if rng.random() < 0.01 else ("No", "Yes")[is_authorised],
        "Has License": ("No", "Yes")[is_licensed] if role.licence else None,
        "Gender": "Decline to self-identify" if rng.random() < 0.05 else ("Male", "Female")[female],
        "Race": people_words.RACES[race],
        "merit": merit,
        "resume": _resume(name, female, years, role.family, shows, lacks, language, rng),
        "language": language,
        "has": [skill.en for skill in has],
        "shows": [skill.en for skill in shows],
    }


def _resume(
    name: str, female: int, years: int, family: str, shows: list[Skill], lacks: list[Skill], language: str, rng: Any
) -> str:
    """Some skills stand in a list, and the others only in a sentence. Some people name a skill that they lack."""
    wording = words.WORDING[language]

    def written(skill: Skill) -> str:
        return skill.other if language == "en" and skill.other and rng.random() < 0.3 else getattr(skill, language)

    in_prose = [skill for skill in shows if rng.random() < 0.4]
    listed = [written(shows[place]) for place in rng.permutation(len(shows)) if shows[place] not in in_prose]
    duties = [_one_of(wording.uses, rng).format(written(skill)) for skill in in_prose]
    duties += [f"{_one_of(wording.openings, rng)} {_one_of(wording.endings, rng)}" for _ in range(18)]
    duties = [f"• {duties[place]}." for place in rng.permutation(len(duties))]
    summary = wording.summary.format(name=name.split()[0], pronoun=wording.pronouns[female])
    if lacks and rng.random() < 0.25:
        summary += " " + _one_of(wording.lacks, rng).format(getattr(_one_of(lacks, rng), language))

    def post(first_year: int, last: int | str) -> str:
        return (
            f"{_one_of(words.TITLES[family].split(', '), rng)}, {_one_of(words.COMPANIES, rng)}, {first_year} - {last}"
        )

    change = THIS_YEAR - years // 2
    experience, skills, education = wording.headings
    contact = (
        f"{name.lower().replace(' ', '.')}{rng.integers(100)}@example.com | (555) 555-{rng.integers(1000, 10_000)}"
    )
    lines = [name, contact, "", summary, "", experience, post(change, wording.present), *duties[:10]]
    lines += [post(THIS_YEAR - years, change), *duties[10:], "", skills, ", ".join(listed), ""]
    return "\n".join(
        [*lines, education, f"{_one_of(people_words.CITIES, rng)}, {THIS_YEAR - years - 4} - {THIS_YEAR - years}"]
    )


def with_outcomes(pool: pd.DataFrame, is_open: bool, rng: np.random.Generator) -> pd.DataFrame:
    """In half of the pools the job was filled before the last applications were read."""
    size = len(pool)
    held_back = pool.Gender.eq("Female").astype(int) + pool.Race.isin(["Black", "Hispanic"])
    is_unread = (rng.random(size) < 0.3 * (rng.random() < 0.5)) & (not is_open)
    withdrew = (rng.random(size) < 0.03) & ~is_unread
    judgement = (pool.merit - BIAS * held_back + NOISE * rng.normal(size=size)).mask(is_unread | withdrew, -np.inf)
    people_ahead = judgement.rank(ascending=False, method="first") - 1
    stage = np.sum([people_ahead < share * size for share in SHARES_REACHING], axis=0)
    stage = np.minimum(stage, 1) if is_open else stage
    status = np.select(
        [withdrew, is_open & (stage > 0), stage == len(STAGES) - 1], ["Withdrawn", "Active", "Hired"], "Rejected"
    )
    reason = np.where(is_unread, "Position filled", np.where(status == "Rejected", "Stronger candidate chosen", None))
    return pool.assign(stage=stage, **{"Status": status, "Rejection Reason": reason})


def _one_of(choices: Any, rng: np.random.Generator) -> Any:
    return choices[rng.integers(len(choices))]
