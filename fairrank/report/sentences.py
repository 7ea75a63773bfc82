"""A study's findings in words. A claim of change comes from a verdict, never from the sign of a difference."""

from collections import defaultdict
from collections.abc import Iterator
from math import sqrt
from statistics import NormalDist

from fairrank.rankers.match import POINTS
from fairrank.report.decision import LEFT_OUT
from fairrank.report.formats import amount, counted, listed, people_of, percent, points, short
from fairrank.report.input_checks import InputChecks
from fairrank.report.results import Results
from fairrank.report.run import ORIGINAL, Row, Run

NAMES = {"parity_gap": "the parity gap", "protected_share": "the protected share", "ndcg": "NDCG"}
GAP_VERBS = {"better": "narrowed", "worse": "widened"}
OTHER_VERBS = {"better": "raised", "worse": "lowered"}
PARTS = {
    ("preprocessor", "cif_rank"): "removes the group's estimated effect from the training data",
    ("preprocessor", "lfr"): "recodes features to hide the group",
    ("preprocessor", "ifair"): "recodes features so that similar people stay similar",
    ("preprocessor", "quantile_repair"): "evens out the groups' training scores",
    ("ranker", "exposure"): "penalises unequal visibility in training",
    ("ranker", "offset"): "estimates the group from the features, and adds a bonus for it",
    ("ranker", "auto"): "searches each occupation for a fairer scorecard",
    ("ranker", "scorecard"): "adds up points by feature, learnt with the group as a control",
    ("ranker", "given"): "the existing score",
    ("ranker", "match"): "adds up the job's requirements that are met, and learns nothing",
    ("ranker", "random"): "a shuffle",
    ("reranker", "fair"): "FA*IR: keeps a minimum of protected people in the top",
    ("reranker", "det_greedy"): "fills the top to each group's target share",
    ("reranker", "det_const_sort"): "keeps each group's floor at every place",
}
LUCK = 0.025
"""How often features that say nothing of the group still pass the upper 95% margin."""


def baseline(results: Results) -> str:
    """Says how the uncorrected ranker shares the top out, and how that compares with a shuffle."""
    run = results.run
    original = results.means(ORIGINAL)
    if original is None:
        return "No occupation was ranked by every method, so there are no common figures."
    if original["protected_share"] is None or original["parity_gap"] is None:
        return f"Group shares could not be measured: that needs held-out pools of more than {run.k} with known groups."
    text = (
        f"Under original, the ranker with no correction, the protected group holds "
        f"{percent(original['protected_share'])} of the top {run.k} (the protected share) and "
        f"{percent(original['protected_pool_share'])} of the pool. The parity gap, the part of the top {run.k} that "
        f"would have to come from another {short(run.attribute)} group to {_target(run)}, "
        f"is {points(original['parity_gap'])} percentage points."
    )
    return f"{text} {_against_control(results)}"


def _against_control(results: Results) -> str:
    control = results.run.control
    means = results.means(control)
    gap_change = results.change(control, "parity_gap")
    if means is None or gap_change is None:
        return "Even a random order has a gap above 0, and this run has no such control to show how large."
    comparison = {
        -1: "original's gap is wider than chance alone gives",
        0: "this data cannot tell original's gap from that",
        1: "original's gap is narrower than a random order's",
    }[_clear_sign(gap_change)]
    text = f"A random order, the control, has a gap of {points(means['parity_gap'])} by chance; {comparison}."
    # With many small groups, chance can swamp the parity gap and leave this one plain.
    share_change = results.change(control, "protected_share")
    if share_change and _clear_sign(share_change):
        direction = "fewer" if _clear_sign(share_change) > 0 else "more"
        text += f" Original puts clearly {direction} protected people in the top than a random order does."
    return text


def _clear_sign(change: Row) -> int:
    """1 or -1 if the whole interval is above or below 0, or else 0. A verdict would also weigh going past parity."""
    if change["low"] is None:
        return 0
    if change["low"] > 0:
        return 1
    return -1 if change["high"] < 0 else 0


def _target(run: Run) -> str:
    return "give the groups equal shares" if run.config.get("target") == "equal" else "match the pool"


def headline(results: Results) -> str:
    """Says which methods narrowed the parity gap, which widened it, and of which that cannot be told."""
    run = results.run
    if not tried(run):
        return "This run tried no correction, so there is none to compare with original."
    by_verdict = defaultdict(list)
    sizes = {}
    for method in tried(run):
        change = results.change(method, "parity_gap") or {"verdict": None, "delta": 0}
        by_verdict[change["verdict"]].append(method)
        sizes[method] = abs(change["delta"])

    gap = f"parity gap (how far the groups' shares of the top {run.k} are from their target)"
    if narrowing := by_verdict["better"]:
        sentences = [f"The {gap} was narrowed by {_with_sizes(run, narrowing, sizes)}."]
    else:
        sentences = [f"No method was shown to narrow the {gap}."]
    if widening := by_verdict["worse"]:
        sentences.append(f"It was widened by {_with_sizes(run, widening, sizes)}.")
    if unsure := by_verdict["inconclusive"]:
        sentences.append(f"The result is inconclusive for {listed([run.label(method) for method in unsure])}.")
    if uncompared := by_verdict[None]:
        sentences.append(f"It could not be compared for {listed([run.label(method) for method in uncompared])}.")
    return " ".join(sentences)


def _with_sizes(run: Run, methods: list[str], sizes: dict[str, float]) -> str:
    """Lists methods with the size of their change, so that a sure but tiny one does not pass for a large one."""
    names = []
    for method in sorted(methods, key=lambda name: (sizes[name], name), reverse=True):
        note = ", not blind" if method in run.using("reranker") else ""
        names.append(f"{method} ({points(sizes[method])} points{note})")
    return listed(names)


def described(run: Run, method: str) -> str:
    """Says in a few words what a method does."""
    parts = [text for (part, kind), text in PARTS.items() if method in run.using(part, kind)]
    return "no correction" if method == ORIGINAL else "; ".join(parts)


def what_it_is(run: Run, method: str) -> str:
    """The same as a sentence for someone who does not know the methods."""
    if method in run.using("ranker", "match"):
        return f"The method {method} gives fixed points for the job's requirements that are met, and learns nothing."
    if method in run.using("ranker", "given"):
        return f"The method {method} goes by an existing score, {run.config['source']['given']}."
    if method in run.using("ranker", "random"):
        return f"The method {method} draws lots."
    has_points = method in (*run.using("ranker", "scorecard"), *run.using("ranker", "auto"))
    score = "a sum of points for the features" if has_points else "given by a neural network"
    return f"Under the method {method}, a score is {score}. It is learnt from how past applications were judged."


def status_of(run: Run, method: str | None, usage: Row, with_points: list[str] | None) -> str:
    """What became of a row of `feature_usage`. `with_points` are the features that have any, if that is known."""
    if usage["status"] != "used":
        return f"left out: {LEFT_OUT.get(usage['status'], 'it holds nothing to learn from')}"
    if method in run.using("ranker", "match"):
        is_read = usage["feature"] in POINTS or usage["kind"] in ("text", "list")
        minimums = run.config["source"]["job"]["minimums"]
        return "used to match the job" if is_read or usage["feature"] in minimums else "not used by this method"
    if method in run.using("ranker", "random"):
        return "not used by this method"
    if method in run.using("ranker", "given"):
        return "used" if usage["feature"] == run.config["source"]["given"] else "not used by this method"
    has_points = with_points is None or usage["feature"] in with_points
    return "used" if has_points else "read, with no points of its own"


def tried(run: Run) -> list[str]:
    """The corrections that the study tried: every method but original and the control."""
    return [method for method in run.methods if method not in (ORIGINAL, run.control)]


def of_method(results: Results, method: str) -> str:
    """Says what one method clearly changed against original, what is inconclusive, and what to beware of."""
    clear = []
    unsure = []
    for metric, name in NAMES.items():
        change = results.change(method, metric)
        if not change:
            continue
        if change["verdict"] == "inconclusive":
            unsure.append(f"{name} ({change['note']})" if change["note"] else name)
        else:
            clear.append(_clear_change(metric, change))
    if not clear and not unsure:
        return "Could not be compared with original."
    sentences = []
    if clear:
        changes = listed(clear)
        sentences.append(f"{changes[0].upper()}{changes[1:]}.")
    if unsure:
        sentences.append(f"Inconclusive for {listed(unsure)}.")
    return " ".join([*sentences, *_warnings(results, method)])


def _clear_change(metric: str, change: Row) -> str:
    """Such as "narrowed the parity gap by 5.0 points (4.0 to 6.0)". The verb carries the sign."""
    verbs = GAP_VERBS if metric == "parity_gap" else OTHER_VERBS
    sign = -1 if change["delta"] < 0 else 1
    size = amount(sign * change["delta"], metric)
    least, most = sorted((sign * change["low"], sign * change["high"]))
    unit = "" if metric == "ndcg" else " points"
    interval = f"{amount(least, metric)} to {amount(most, metric)}"
    return f"{verbs[change['verdict']]} {NAMES[metric]} by {size}{unit} ({interval})"


def _warnings(results: Results, method: str) -> Iterator[str]:
    """Names the harms that the mean for the main attribute would hide."""
    gap = results.change(method, "parity_gap")
    is_worse_overall = gap is not None and gap["verdict"] == "worse"
    if not is_worse_overall:
        if gap and gap["worse_in"]:
            yield f"It widened the gap in {gap['worse_in']:,} of {counted(gap['occupations'], 'occupation')}."
        for k in results.run.config["k"]:
            for attribute in (results.run.attribute, *results.other_attributes):
                other_gap = results.change(method, "parity_gap", k, attribute)
                if other_gap and other_gap["verdict"] == "worse":
                    yield f"It widened the gap by {short(attribute)} in the top {k}."
    means = results.means(method)
    if means and means["collapsed"]:
        where = counted(means["collapsed"], "occupation")
        yield f"Its fit collapsed (made people look alike) in {where}, where no change counts as a gain."


def of_impact(run: Run, impact: list[Row]) -> str:
    """Says how often a group is under four-fifths, in an audit or under a study's original ranker."""
    counts = next((row for row in impact if row["subject"] == ORIGINAL or run.kind == "audit"), None)
    if counts is None or not counts["occupations"]:
        return "No occupation has an impact ratio: that needs two known groups, and someone selected."
    some_group = "Under original, some group" if run.kind == "study" else "Some group"
    occupations = counted(counts["occupations"], "occupation")
    if counts["tested"]:
        # In small occupations a shuffle raises the plain flag about as often.
        text = (
            f"{some_group} is under four-fifths of the highest group's rate by more than chance in "
            f"{counts['beyond']:,} of {occupations}."
        )
        if within_chance := counts["flagged"] - counts["beyond"]:
            text += f" In {within_chance:,} more, a group is under it, but a shuffle could do that too."
    else:
        text = (
            f"{some_group} is selected at under four-fifths of the highest group's rate in {counts['flagged']:,} of "
            f"{occupations}; in {counts['wholly']:,} of those, the whole 95% interval is under four-fifths."
        )
        if control := next((row for row in impact if row["subject"] == run.control), None):
            text += f" For a random order the counts are {control['flagged']:,} and {control['wholly']:,}."
    if counts["groups_wholly"]:
        # A gap that is too faint in each occupation can be plain in their sum.
        whose = "the" if run.kind == "audit" else "original's"
        lowest = min(filter(is_wholly_below, counts["overall"]), key=lambda row: row["high"])
        text += (
            f" With all occupations together, {whose} whole "
            f"interval is under four-fifths for {counted(counts['groups_wholly'], 'group')}, most clearly for "
            f"{people_of(lowest['group_name'])} ({lowest['selected']:,} of {lowest['applicants']:,} selected)."
        )
    return text


def of_signal(signal: list[Row], attribute: str) -> str:
    """Says whether the features predict the group, which a blind method needs. The clearest row comes first."""
    if not signal:
        return "There were too few people to measure how well the features predict the group."
    clearest = signal[0]
    total = clearest["total"]
    predicted = clearest["predicted"]
    text = (
        f"The features (the facts that the ranker reads) predict who is protected by {short(attribute)} better than "
        f"chance in {predicted or 'none'} of {counted(total, 'occupation')}"
    )
    count_could_be_luck = predicted <= LUCK * total + 2 * sqrt(total * LUCK * (1 - LUCK))
    # One link, if strong enough, is no luck however many occupations were tried.
    clearest_could_be_luck = total * NormalDist().cdf(-clearest["z"]) >= LUCK
    if count_could_be_luck and clearest_could_be_luck:
        luck = ", which luck alone could give" if predicted else ""
        return f"{text}{luck}. As far as this check shows, they leave a blind method nothing to gain."
    rest = f" In the other {total - predicted:,}, the check finds nothing for it to gain." if predicted < total else ""
    return f"{text}, so there a blind method has something to act on.{rest}"


def of_quarantine(checks: InputChecks) -> str:
    """Says how many input rows were set aside."""
    if checks.quarantined is None:
        return "The run did not record how many input rows it quarantined."
    rows = counted(checks.quarantined, "input row") if checks.quarantined else "No input row"
    verb = "were" if checks.quarantined > 1 else "was"
    return f"{rows} {verb} quarantined (set aside as unusable)."


def of_closure(row: Row) -> str:
    """Describes a row of `gap_closure`. It has no interval, so this claims no change."""
    closed = row["gap_closed"]
    distance = f"{percent(abs(closed))} {'larger' if closed < 0 else 'smaller'}"
    return (
        f"the distance measured {distance} than under original, and was larger in {row['widened']:,} of "
        f"{counted(row['occupations'], 'occupation')}; NDCG was {percent(row['ndcg_kept'])} of original's"
    )


def is_wholly_below(row: Row) -> bool:
    """Whether a ratio is flagged, with all its interval under four-fifths. Noise alone can put an interval there."""
    return bool(row["below_four_fifths"]) and row["high"] is not None and row["high"] < 0.8


def flag(row: Row) -> str:
    """The words in the column "Four-fifths" for a row of impact ratios."""
    is_noisy = row.get("noise") is not None and None not in (row["ratio"], row["below_four_fifths"])
    if is_noisy and row["below_four_fifths"] != (row["ratio"] < 0.8):
        return "▽ exact ratio is below" if row["below_four_fifths"] else "exact ratio is not below"
    if row["reference"]:
        return "reference"
    if row["ratio"] is None:
        return {True: "▽ below", False: "not below", None: "no ratio"}[row["below_four_fifths"]]
    if row["below_four_fifths"]:
        return "▼ whole interval below" if is_wholly_below(row) else "▽ below; interval includes 0.8"
    return "not below; interval includes 0.8" if row["low"] < 0.8 else "not below"
