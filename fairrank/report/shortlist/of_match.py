"""The shortlist of `fairrank match`."""

from fairrank.matching.evidence import Evidence
from fairrank.matching.summary import most_points
from fairrank.pipeline.match import Matched
from fairrank.report.formats import counted, short
from fairrank.report.neutral import neutral
from fairrank.report.shortlist.content import Entry, Person, Pool, Shortlist


def shortlist_of(matched: Matched) -> Shortlist:
    requirements = matched.job.requirements
    people = [
        Person(
            person.candidate_id,
            person.rank,
            person.score,
            person.tied,
            person.check,
            list(map(_entry, person.evidence)),
        )
        for person in matched.people
    ]
    required = sum(requirement.required for requirement in requirements)
    preferred = len(requirements) - required
    lead = f"Ranked {counted(len(people), 'applicant')} by {required} required and {preferred} preferred items."
    if not any(person.score for person in people):
        lead += " Nobody shows any of them, so the order is a lottery."

    notes = ["Only words were matched, so a résumé in another language than the job's is at a disadvantage."]
    if matched.encoder:
        notes = [f"Text in other languages was matched by the encoder {short(matched.encoder)}."]
    on_the_job = ["Check this list first. To change it, change the description."]
    if left_out := matched.job.left_out:
        on_the_job.append(f"Left out, because it names a protected trait: {'; '.join(map(short, left_out))}.")
    points = {requirement.text: worth for requirement, worth in most_points(requirements).items()}
    return Shortlist(matched.name, [Pool(people, notes=on_the_job)], lead, notes, points=points)


def _entry(evidence: Evidence) -> Entry:
    asked = evidence.requirement
    return Entry(asked.text, asked.required, evidence.met, evidence.credit, neutral(evidence.quote, asked.text))
