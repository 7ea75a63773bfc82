"""`fairrank match` ranks a folder of résumés for one job."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairrank.errors import UsageError


def match(
    job: Annotated[str, Option(metavar="FILE", help="The job's description, as text, PDF or DOCX.")],
    resumes: Annotated[str, Option(metavar="FOLDER", help="A PDF, DOCX or text file for each applicant.")],
    out: Annotated[Path, Option(metavar="FILE.html", help="Or FILE.xlsx, or FILE.csv.")],
    encoder: Annotated[
        str | None, Option(metavar="NAME|FOLDER|none", help="For résumés in other languages. With none, words alone.")
    ] = None,
    synonyms: Annotated[
        list[str] | None, Option("--synonym", metavar="SKILL=OTHER", help="Another name, such as Kubernetes=k8s.")
    ] = None,
) -> None:
    """Rank résumés by a job's requirements, with no history, configuration or lake."""
    from fairrank.config import checked
    from fairrank.config.job import DEFAULT_ENCODER, Matching
    from fairrank.pipeline import match as pipeline
    from fairrank.report.shortlist import files, of_match

    settings = {"encoder": encoder or DEFAULT_ENCODER, "synonyms": _by_skill(synonyms or [])}
    target = files.checked_target(out)
    matched = pipeline.match(job, resumes, checked(Matching, settings, "match"), leaving_out=target)
    shortlist = of_match.shortlist_of(matched)
    files.write(shortlist, target)
    print(*shortlist.summary(), target, sep="\n")


def _by_skill(synonyms: list[str]) -> dict[str, list[str]]:
    by_skill: dict[str, list[str]] = {}
    for pair in synonyms:
        skill, _, other = pair.partition("=")
        if not (skill and other):
            raise UsageError(f"--synonym {pair}: expected SKILL=OTHER")
        by_skill.setdefault(skill, []).append(other)
    return by_skill
