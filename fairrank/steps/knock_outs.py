"""Each condition's pass rate by group, for a study and for an audit. A knock-out can have adverse impact too."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from fairrank.applications import Applications
from fairrank.columns import stacked, unpacked, with_columns
from fairrank.config.sources import Source
from fairrank.engines import Tables
from fairrank.privacy import audits, rare_names
from fairrank.steps.audit import periods


def outcomes(rows: pa.Table, source: Source, rare: Mapping[str, Sequence[str]], person_buckets: int) -> Tables:
    """Sends on by person whether each valid application meets each condition.

    One that is not confirmed has not passed, since it ranks below those that have.
    """
    people = Applications(rare_names.with_rare_merged(rows, source.sensitive, rare), source, {})
    conditions = unpacked(rows["conditions"], source.requires).values()
    passed = np.column_stack([is_met.fill_null(False).to_numpy(zero_copy_only=False) for is_met in conditions])
    return {"outcomes": periods.outcomes(people, passed.astype(np.int8), None, person_buckets)}


def tables(counts: pa.Table, scopes: pa.Table, source: Source) -> dict[str, pa.Table]:
    """Makes `knock_outs` and `exact_knock_outs`, from the merged tables of `selection.count_people`."""
    if not len(counts):
        return {"knock_outs": stacked([]), "exact_knock_outs": stacked([])}
    exact = periods.ratios(counts)
    shown = audits.open_conditions(exact, scopes, source)
    names = pa.array(list(source.requires))
    return {
        "knock_outs": with_columns(shown, condition=names.take(shown["column"])),
        "exact_knock_outs": with_columns(exact, condition=names.take(exact["column"])),
    }
