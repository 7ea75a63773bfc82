"""From raw cells to typed columns: one spelling for each occupation and group, one kind for each feature."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fairrank import cells
from fairrank.cells import cell
from fairrank.config.names import fold, group_of, is_gender
from fairrank.config.sources import Source
from fairrank.errors import InputError
from fairrank.stages.columns import APPLICATION, intersection

LARGEST = 1e100
"""Beyond this a number is unreadable, since its square would overflow."""
MOST_OCCUPATIONS = 100_000
MOST_VALUES = 1000
MOST_COMBINATIONS = 1_000_000
READ_AS = {
    "number": cells.number,
    "boolean": cells.boolean,
    "date": cells.date,
    "grade": lambda text: cells.place_in(cells.GRADES, text),
    "category": cells.folded,
}


@dataclass(frozen=True)
class Profile:
    """What one pass over the input says about how to read it."""

    kinds: dict[str, str]
    """For each feature and the score."""
    respelt: dict[str, str]
    """Occupations that are also spelt in a commoner way."""
    groups: dict[str, dict[str, str | None]]
    """For each attribute, the group that each cell names."""


def profile(raw: DataFrame, source: Source, kinds: Mapping[str, str] | None = None) -> Profile:
    """`kinds` are those that a model was trained with; the others are inferred."""
    known = {**source.kinds, **(kinds or {})}
    open_columns = [name for name in source.value_columns if name not in known]
    tallies = [
        F.count(F.when(cell(name).isNotNull(), 1) if kind == "any" else _as_kind(name, kind)).alias(f"{kind}{i}")
        for i, name in enumerate(open_columns)
        for kind in ("any", "number", "boolean", "date", *(["grade"] if name == source.score else []))
    ]
    keys = [cell(name).alias(f"key{i}") for i, name in enumerate((source.occupation, *source.sensitive))]
    counts = (
        raw.groupBy(*keys).agg(F.count("*").alias("rows"), *tallies).limit(MOST_COMBINATIONS + 1).toArrow().to_pandas()
    )
    spellings = counts.groupby("key0")["rows"].sum().to_dict()
    if len(counts) > MOST_COMBINATIONS or len(spellings) > MOST_OCCUPATIONS:
        raise InputError(
            f"The input has over {MOST_OCCUPATIONS:,} occupations, or over {MOST_COMBINATIONS:,} combinations of "
            f"occupation and sensitive values. Is {source.occupation!r} the right column?"
        )
    groups = {}
    for i, attribute in enumerate(source.sensitive, 1):
        values = set(counts[f"key{i}"].dropna())
        if len(values) > MOST_VALUES:
            raise InputError(
                f"The sensitive column {attribute!r} has over {MOST_VALUES:,} values; put them in bands first"
            )
        gender = is_gender(attribute, values)
        groups[attribute] = {value: group_of(value, gender, source.values.get(attribute, {})) for value in values}
    for i, name in enumerate(open_columns):
        tally = Counter({kind: int(counts[f"{kind}{i}"].sum()) for kind in (*READ_AS, "any") if f"{kind}{i}" in counts})
        known[name] = _kind(tally, is_score=name == source.score)
    return Profile(known, _respelt(spellings), groups)


def parse(raw: DataFrame, source: Source, found: Profile) -> DataFrame:
    """One flat row for each raw row. Features are f0, f1 and so on, and attributes g0, g1."""
    spark = raw.sparkSession
    rows = raw.withColumn("occupation", cell(source.occupation))
    if found.respelt:
        respelt = spark.createDataFrame(list(found.respelt.items()), "occupation string, commonest string")
        rows = rows.join(F.broadcast(respelt), "occupation", "left").withColumn(
            "occupation", F.coalesce("commonest", "occupation")
        )

    columns = {"pool": cell(source.pool) if source.pool not in (None, source.occupation) else F.col("occupation")}
    if source.score:
        order = source.score_order
        columns["score"] = (
            cells.place_in(order, cell(source.score))
            if order
            else READ_AS[found.kinds[source.score]](cell(source.score))
        )
    for i, name in enumerate(source.features):
        columns[f"f{i}"] = READ_AS[found.kinds[name]](cell(name))
    for i, name in enumerate(source.sensitive):
        columns[f"g{i}"] = cells.look_up(found.groups[name], cell(name))
    numbers = {f"f{i}": name for i, name in enumerate(source.features)} | {"score": source.score}
    bounded = {
        column: F.when(F.abs(column) <= LARGEST, F.col(column))
        for column, name in numbers.items()
        if found.kinds.get(str(name)) == "number"
    }
    unreadable = {
        f"unreadable{i}": F.when(cell(name).isNotNull() & F.col(f"f{i}").isNull(), True)
        for i, name in enumerate(source.features)
    }
    fixed = ("candidate_id", "source_file", "row_number", "problem", "occupation")
    return rows.withColumns(columns).withColumns(bounded).withColumns(unreadable).select(*fixed, *columns, *unreadable)


def has_duplicates(rows: DataFrame) -> bool:
    """Errs only towards yes. Counting hashes is far cheaper than sorting rows, and most inputs have none."""
    keys = rows.where(F.col("candidate_id").isNotNull()).groupBy(F.xxhash64(*APPLICATION)).count()
    return keys.where(F.col("count") > 1).count() > 0


def copy_number(rows: DataFrame) -> Column:
    """Among one id's rows in a pool, from 1: the best score first, then by content, never by input order."""
    best = [F.col("score").desc_nulls_last()] if "score" in rows.columns else []
    content = [name for name in rows.columns if name[1:].isdigit()]
    copies = Window.partitionBy(*APPLICATION).orderBy(
        F.col("problem").isNotNull(), *best, *content, "source_file", "row_number"
    )
    return F.when(F.col("candidate_id").isNotNull(), F.row_number().over(copies))


def candidates(good: DataFrame, source: Source, kinds: Mapping[str, str]) -> DataFrame:
    def by_name(categorical: bool) -> Column:
        chosen = [
            (name, f"f{i}") for i, name in enumerate(source.features) if (kinds[name] == "category") == categorical
        ]
        return F.create_map(*(part for name, column in chosen for part in (F.lit(name), F.col(column))))

    return good.withColumns({"features": by_name(False), "categories": by_name(True)})


def sensitive_attributes(good: DataFrame, source: Source) -> DataFrame:
    groups = [F.col(f"g{i}") for i in range(len(source.sensitive))]
    attributes = F.create_map(
        *(part for name, group in zip(source.sensitive, groups, strict=True) for part in (F.lit(name), group))
    )
    return good.withColumns({"attributes": attributes, "group_name": intersection(len(groups))})


def _as_kind(name: str, kind: str) -> Column:
    if kind == "grade":
        return F.when(F.length(cell(name)) <= 2, READ_AS[kind](cell(name)))
    return READ_AS[kind](cell(name))


def _kind(tally: Counter[str], is_score: bool) -> str:
    """The kind that reads most of the cells, if that is over half of them."""
    options = ("number", "boolean", "grade") if is_score else ("number", "boolean", "date")
    best = max(options, key=lambda kind: tally[kind])
    if is_score or tally["any"] == 0:
        return best
    # `Yes`, `No` and `Maybe` are three categories.
    enough = tally[best] == tally["any"] if best == "boolean" else 2 * tally[best] > tally["any"]
    return best if enough else "category"


def _respelt(spellings: Mapping[str, int]) -> dict[str, str]:
    variants = defaultdict(list)
    for spelling in sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling)):
        variants[fold(spelling)].append(spelling)
    return {other: commonest for commonest, *others in variants.values() for other in others}
