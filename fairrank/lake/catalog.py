"""Registering a lake's tables and views in Spark's catalog."""

import hashlib
from graphlib import TopologicalSorter

from fairrank.errors import UsageError
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables, views
from fairrank.locations import absolute


def check_catalog(lake: Lake, catalog: str) -> None:
    """Fails before any work is done if the schema cannot take this lake's tables."""
    spark = lake.spark
    owner, _, _ = catalog.rpartition(".")
    configured = owner in ("", "spark_catalog") or spark.conf.get(f"spark.sql.catalog.{owner}", None)
    if not configured and owner not in {known.name for known in spark.catalog.listCatalogs()}:
        raise UsageError(
            f"catalog: Spark knows no catalog named {owner}. Configure spark.sql.catalog.{owner}, "
            "or give the schema's name alone to use the session's catalog."
        )
    if spark.catalog.tableExists(f"{_quoted(catalog)}.runs"):
        details = spark.sql(f"DESCRIBE TABLE EXTENDED {_quoted(catalog)}.runs").collect()
        location = next((row.data_type for row in details if row.col_name == "Location"), "")
        if absolute(location) != absolute(lake.path("runs")):
            raise UsageError(f"catalog: {catalog} already holds the tables of another lake, at {location}")


def register(lake: Lake, catalog: str) -> None:
    """Adds the tables that exist and the views that they allow. A view is replaced only if its SQL has changed."""
    spark, schema = lake.spark, _quoted(catalog)
    spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    known = {row.tableName for row in spark.sql(f"SHOW TABLES IN {schema}").collect() if not row.isTemporary}
    for name in tables():
        if name not in known and lake.exists(name):
            # Spark takes no parameter for a location. Lake paths hold no backslash.
            location = lake.path(name).replace("'", "\\'")
            spark.sql(f"CREATE TABLE IF NOT EXISTS {schema}.{name} USING delta LOCATION '{location}'")
            known.add(name)
    for name in TopologicalSorter({name: view.needs for name, view in views().items()}).static_order():
        if name in views() and known.issuperset(views()[name].needs):
            query = views()[name].sql(f"{schema}.")
            digest = hashlib.sha256(query.encode()).hexdigest()
            stored = spark.sql(f"SHOW TBLPROPERTIES {schema}.{name}").collect() if name in known else []
            if digest not in {row.value for row in stored}:
                spark.sql(
                    f"CREATE OR REPLACE VIEW {schema}.{name} TBLPROPERTIES ('fairrank.sql' = '{digest}') AS {query}"
                )
            known.add(name)


def _quoted(catalog: str) -> str:
    return ".".join(f"`{part}`" for part in catalog.split("."))
