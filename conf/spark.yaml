# Spark settings. Whatever the caller sets, by --conf or spark-defaults.conf, wins.
always:
  spark.sql.catalog.spark_catalog: org.apache.spark.sql.delta.catalog.DeltaCatalog
  spark.sql.session.timeZone: UTC
  # A folder called pool=007 must not become pool 7.
  spark.sql.sources.partitionColumnTypeInference.enabled: "false"
  # Adaptive execution folds a small stage of heavy fits into one task; the stages size their own shuffles.
  spark.sql.adaptive.enabled: "false"
  spark.sql.artifact.isolation.enabled: "false"
  spark.sql.codegen.cache.maxEntries: "2000"
  spark.python.sql.dataFrameDebugging.enabled: "false"
  # A run's partitions are a few files, so Delta's bookkeeping needs no wide jobs.
  spark.databricks.delta.snapshotPartitions: "1"
  spark.sql.sources.parallelPartitionDiscovery.parallelism: "2"
  spark.sql.maxConcurrentOutputFileWriters: "64"
  # Erased rows must leave the disk at once. `erase` and `prune` hold a lock that keeps writers out.
  spark.databricks.delta.retentionDurationCheck.enabled: "false"
local:
  spark.ui.enabled: "false"
  spark.driver.host: 127.0.0.1
  spark.driver.bindAddress: 127.0.0.1
