"""What bears on an application besides its score: the knock-outs that it meets, and why a person must read it."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, fields_of

SEPARATOR = "; "


def eligibility(conditions: pa.StructArray) -> dict[str, pa.Array]:
    """The columns `eligible` and `failed`, from whether each row meets each condition. Null is not confirmed."""
    eligible = pa.repeat(True, len(conditions))
    failures = []
    for name, is_met in fields_of(conditions).items():
        eligible = pc.and_kleene(eligible, is_met)
        failures.append(blanked(pa.repeat(name, len(conditions)), is_met.fill_null(True)))
    return {"eligible": eligible, "failed": listed(failures)}


def listed(texts: Sequence[pa.Array]) -> pa.Array:
    """For each row, those of the texts that are not null, with SEPARATOR between them. Null if there are none."""
    together = texts[0]
    for text in texts[1:]:
        together = pc.coalesce(pc.binary_join_element_wise(together, text, SEPARATOR), together, text)
    return together
