"""What each feature became, and how much of it a model can use."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fairrank.applications import Applications
from fairrank.arrays import scaling
from fairrank.arrays.types import Array, Column, State
from fairrank.errors import InputError
from fairrank.features.encoder import layout
from fairrank.rankers import Ranker
from fairrank.trained import Parts

LEAST_ROWS = 20
"""A smaller input may lack a feature throughout by chance."""
UNITS = {"category": "value", "list": "item", "text": "term"}
Counts = Sequence[Mapping[str, Any]]


def count(people: Applications, rows: Array, parts: Parts, flags: csr_array) -> Iterator[dict[str, Any]]:
    """For each feature: in how many of an occupation's rows it is filled, and in how many it is usable.

    A number is unusable far outside the training range, and any other cell if it holds nothing that was learnt.
    """
    columns, scaler = layout(people.kinds, parts), parts["scaler"]
    matrix = people.features.matrix(rows, parts["encoder"])
    low, high = (scaler["low"] + side * scaler["span"] for side in scaling.CLIP)
    for name, kind in people.kinds.items():
        own = np.array([column.feature == name for column in columns], bool)
        dense, flagged = np.flatnonzero(own[: matrix.shape[1]]), np.flatnonzero(own[matrix.shape[1] :])
        values = matrix[:, dense]
        known = values == 1 if kind in UNITS else (values >= low[dense]) & (values <= high[dense])
        usable = known.any(axis=1) | (flags[:, flagged].sum(axis=1) > 0 if len(flagged) else False)
        filled = people.features.values[name].take(rows)
        yield {
            **{
                "feature": name,
                "rows": len(rows),
                "filled": len(rows) - filled.null_count,
                "usable": int(usable.sum()),
            },
            "levels": [column.level for column in columns if column.feature == name and column.level],
            # Format 1 stored no shares, so there the features count alike.
            "share": float(parts.get("shares", {}).get(name, 0 if "shares" in parts else 1 / len(people.kinds))),
        }


def shares(ranker: Ranker, state: State, features: Array, columns: Sequence[Column]) -> State:
    """Each feature's share in the spread of the scores: how far they move when it is the same for everyone."""
    features = features[:: len(features) // 300 + 1]
    scores, moved = ranker.predict(state, features), {}
    for name in dict.fromkeys(column.feature for column in columns):
        own = [column.feature == name for column in columns]
        moved[name] = (scores - ranker.predict(state, np.where(own, features.mean(axis=0), features))).var()
    return {name: np.array(round(own / (sum(moved.values()) or 1), 4)) for name, own in moved.items()}


def table(counts: Counts, kinds: Mapping[str, str], findings: Mapping[str, Mapping[str, str]]) -> list[dict[str, Any]]:
    """The rows of `feature_usage`. `findings` holds what the checks said of each feature."""
    totals, levels = _totals(counts), defaultdict(set)
    for counted in counts:
        levels[counted["feature"]].update(counted["levels"])
    rows = []
    for name, kind in kinds.items():
        row: dict[str, Any] = {
            "feature": name,
            "kind": kind,
            "status": "used",
            "reason": None,
            **findings.get(name, {}),
        }
        if row["status"] == "used":
            own, width = totals[name], len(levels[name]) if kind in UNITS else 1
            row |= {
                "columns": width,
                "filled": own["filled"] / own["rows"],
                "usable": own["usable"] / max(own["filled"], 1),
            }
            became = f"{width:,} {UNITS[kind]}{'s' * (width != 1)}" if kind in UNITS else "one column"
            said = f"It became {became}. It is filled in {row['filled']:.0%} of the training rows, "
            said += f"and {row['usable']:.0%} of those are usable."
            row |= {"status": "used" if width else "empty", "reason": " ".join(filter(None, [row["reason"], said]))}
        rows.append(row)
    return rows


def remarks(counts: Counts, origin: str) -> list[str]:
    """What is wrong with the features of an input to score. Refuses one that would be ranked by lot."""
    totals, lots = _totals([row for row in counts if row["feature"]]), [row for row in counts if not row["feature"]]
    dead = {name: own for name, own in totals.items() if own["usable"] == 0}
    if (
        any(own["rows"] >= LEAST_ROWS for own in dead.values())
        and sum(own["weight"] / own["rows"] for own in dead.values()) > 0.5
    ):
        named = [f"{name} ({_fault(own)})" for name, own in dead.items() if own["weight"]]
        raise InputError(
            f"{origin}: the features that carry most of the score are unusable in every row: {', '.join(named)}. "
            "The ranks would be a lottery. Mend the export, or train without them."
        )
    worth_saying = {name: own for name, own in totals.items() if own["usable"] <= own["rows"] / 2}
    people, pools = (sum(row[name] for row in lots) for name in ("rows", "pools"))
    by_lot = [
        f"  {people:,} people are ranked by lot, since everyone in their pool ties ({pools:,} such pools)"
    ] * bool(people)
    return by_lot + [
        f"  {name} is unusable in {own['rows'] - own['usable']:,} of {own['rows']:,} rows: {_fault(own)}"
        for name, own in worth_saying.items()
    ]


def _totals(counts: Counts) -> dict[str, Counter[str]]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for row in counts:
        totals[row["feature"]].update(
            {name: row[name] for name in ("rows", "filled", "usable")} | {"weight": row["share"] * row["rows"]}
        )
    return totals


def _fault(own: Mapping[str, int]) -> str:
    blank = own["rows"] - own["filled"] >= own["filled"] - own["usable"]
    return "blank or unreadable" if blank else "far outside what was seen in training"
