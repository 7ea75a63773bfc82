"""Registering a lake's tables and views in Spark's catalog."""

import hashlib
from collections.abc import Mapping
from graphlib import TopologicalSorter

from pyspark.sql import SparkSession

from fairrank.errors import UsageError
from fairrank.lake.tables import View, views
from fairrank.locations import absolute


def check(spark: SparkSession, catalog: str, runs_path: str) -> None:
    """Fails if Spark does not know the catalog, or if its schema already holds another lake's tables.

    `catalog` is the configuration's key of that name: `SCHEMA` or `CATALOG.SCHEMA`.
    """
    catalog_name = catalog.rpartition(".")[0]
    if not _knows_catalog(spark, catalog_name):
        raise UsageError(
            f"catalog: Spark knows no catalog named {catalog_name}. Configure spark.sql.catalog.{catalog_name}, "
            "or give the schema's name alone to use the session's catalog."
        )
    runs_table = f"{_quoted(catalog)}.runs"
    if spark.catalog.tableExists(runs_table):
        details = spark.sql(f"DESCRIBE TABLE EXTENDED {runs_table}").collect()
        location = next((row.data_type for row in details if row.col_name == "Location"), "")
        if absolute(location) != absolute(runs_path):
            raise UsageError(f"catalog: {catalog} already holds the tables of another lake, at {location}")


def _knows_catalog(spark: SparkSession, name: str) -> bool:
    if name in ("", "spark_catalog") or spark.conf.get(f"spark.sql.catalog.{name}", None):
        return True
    return name in {catalog.name for catalog in spark.catalog.listCatalogs()}


def register(spark: SparkSession, catalog: str, paths: Mapping[str, str]) -> None:
    """Adds the tables at `paths` to the catalog's schema, and each view whose tables are all there."""
    schema = _quoted(catalog)
    spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    registered = {row.tableName for row in spark.sql(f"SHOW TABLES IN {schema}").collect() if not row.isTemporary}
    for name, path in paths.items():
        if name not in registered and name != "erasure_key":
            # Spark takes no parameter for a location. Lake paths hold no backslash.
            location = path.replace("'", "\\'")
            spark.sql(f"CREATE TABLE IF NOT EXISTS {schema}.{name} USING delta LOCATION '{location}'")
            registered.add(name)
    for view in _views_in_dependency_order():
        if registered.issuperset(view.needs):
            _register_view(spark, schema, view, exists=view.name in registered)
            registered.add(view.name)


def _views_in_dependency_order() -> list[View]:
    """Returns the views, each after those that it reads."""
    needs = {name: view.needs for name, view in views().items()}
    return [views()[name] for name in TopologicalSorter(needs).static_order() if name in views()]


def _register_view(spark: SparkSession, schema: str, view: View, exists: bool) -> None:
    """Creates the view. One that exists is replaced only if its SQL has changed, which a stored digest shows."""
    full_name = f"{schema}.{view.name}"
    query = view.sql(f"{schema}.")
    digest = hashlib.sha256(query.encode()).hexdigest()
    if exists and digest in {row.value for row in spark.sql(f"SHOW TBLPROPERTIES {full_name}").collect()}:
        return
    spark.sql(f"CREATE OR REPLACE VIEW {full_name} TBLPROPERTIES ('fairrank.sql' = '{digest}') AS {query}")


def _quoted(catalog: str) -> str:
    return ".".join(f"`{part}`" for part in catalog.split("."))
