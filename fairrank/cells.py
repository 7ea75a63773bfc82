"""Spark expressions that read a cell. Each gives null, never an error, for a cell of another kind."""

import json
from collections.abc import Mapping

from pyspark.sql import Column
from pyspark.sql import functions as F

YES = ("true", "yes", "y", "t", "ja", "wahr")
NO = ("false", "no", "n", "f", "nein", "falsch")
GRADES = ("f", "e", "d-", "d", "d+", "c-", "c", "c+", "b-", "b", "b+", "a-", "a", "a+")


def cell(name: str) -> Column:
    return F.col("cells")[name]


def folded(text: Column) -> Column:
    return F.lower(F.regexp_replace(text, r"(?U)\s+", " "))


def look_up(mapping: Mapping[str, object], key: Column, kind: str = "string") -> Column:
    return F.from_json(F.lit(json.dumps(mapping)), f"map<string,{kind}>")[key]


def number(text: Column) -> Column:
    # Java would also read `3D`, `5f` and `NaN`.
    return F.when(F.ascii(text.substr(-1, 1)).isin(*b".0123456789"), text.try_cast("double"))


def boolean(text: Column) -> Column:
    word = F.lower(text)
    return F.when(word.isin(*YES, "1", "1.0"), 1.0).when(word.isin(*NO, "0", "0.0"), 0.0)


def date(text: Column) -> Column:
    """Days since 1970."""
    stamp = F.when((text.substr(5, 1) == "-") & (text.substr(8, 1) == "-"), text.try_cast("timestamp"))
    return stamp.cast("double") / 86_400


def place_in(order: tuple[str, ...], text: Column) -> Column:
    return look_up({" ".join(name.lower().split()): place for place, name in enumerate(order)}, folded(text), "double")


def comparable(text: Column) -> Column:
    """The same for a cell however a file spelt it: `39` and `39.0`, `Yes` and `true`."""
    return F.coalesce(F.coalesce(number(text), boolean(text)).cast("string"), folded(text))
