"""The pass rates of `source.requires`, which a study and an audit both give."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from fairrank.engines import Rows
from fairrank.pipeline.run import Run
from fairrank.steps import knock_outs
from fairrank.steps.audit import selection


def pass_rates(run: Run, valid: Rows, rare: Mapping[str, Sequence[str]], person_buckets: int) -> dict[str, pa.Table]:
    """Returns the tables `knock_outs` and `exact_knock_outs`, or none if there are no conditions."""
    source = run.config.source
    if not source.requires:
        return {}
    sent = run.apply(knock_outs.outcomes, rows=valid, source=source, rare=rare, person_buckets=person_buckets)
    counted = run.apply(selection.count_people, merge=selection.PERSON_MERGES, outcomes=sent["outcomes"], source=source)
    return knock_outs.tables(counted.table("counts"), counted.table("scopes"), source)
