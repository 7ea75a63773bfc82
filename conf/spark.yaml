# Spark settings. Whatever the caller sets, by --conf or spark-defaults.conf, wins.

# The sections above `session` are read when Spark starts, so they reach only a Spark that fairrank starts.
delta:
  spark.sql.extensions: io.delta.sql.DeltaSparkSessionExtension
  spark.sql.catalog.spark_catalog: org.apache.spark.sql.delta.catalog.DeltaCatalog
start:
  spark.app.name: fairrank
  spark.ui.showConsoleProgress: "false"
  # By default, reading or writing a cache holds on to the last hundred rows, and a row is a whole piece of a table.
  spark.serializer.objectStreamReset: "1"
  spark.sql.artifact.isolation.enabled: "false"
  spark.python.sql.dataFrameDebugging.enabled: "false"
# Left out under --verbose. Spark's messages can quote cells, and executors follow the level only if told to.
quiet:
  spark.log.level: "OFF"
  spark.executor.syncLogLevel.enabled: "true"
local:
  spark.ui.enabled: "false"
  spark.driver.host: 127.0.0.1
  spark.driver.bindAddress: 127.0.0.1
# For a lake or an input on S3. Hadoop's own list of credential providers leaves out profiles and web identities.
s3:
  spark.hadoop.fs.s3.impl: org.apache.hadoop.fs.s3a.S3AFileSystem
  spark.hadoop.fs.AbstractFileSystem.s3.impl: org.apache.hadoop.fs.s3a.S3A
s3_sdk_1:
  spark.hadoop.fs.s3a.aws.credentials.provider: "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider,\
    org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider,com.amazonaws.auth.DefaultAWSCredentialsProviderChain"
s3_sdk_2:
  spark.hadoop.fs.s3a.aws.credentials.provider: "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider,\
    org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider,\
    software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"

# These are set in any session while fairrank works, and put back afterwards.
session:
  spark.sql.session.timeZone: UTC
  # Adaptive execution folds a small stage of heavy fits into one task; the engine sizes its own shuffles.
  spark.sql.adaptive.enabled: "false"
  # A cached row is a whole piece of a table, which is already compressed.
  spark.sql.inMemoryColumnarStorage.batchSize: "1"
  spark.sql.inMemoryColumnarStorage.compressed: "false"
  # The JVM only passes rows on, so generating code for it costs more than it saves.
  spark.sql.codegen.wholeStage: "false"
  # A run's partitions are a few files, so Delta's bookkeeping needs no wide jobs, checksums or statistics.
  spark.databricks.delta.snapshotPartitions: "1"
  spark.databricks.delta.writeChecksumFile.enabled: "false"
  spark.databricks.delta.stats.collect: "false"
  spark.sql.sources.parallelPartitionDiscovery.parallelism: "2"
  spark.sql.maxConcurrentOutputFileWriters: "64"
  # Erased rows must leave the disk at once. `erase` and `prune` hold a lock that keeps writers out.
  spark.databricks.delta.retentionDurationCheck.enabled: "false"
session_spark_3:
  # Spark 3.5 cuts Arrow batches by rows alone, and one batch holds at most 2 GB. A row may be a whole piece of a table.
  spark.sql.execution.arrow.maxRecordsPerBatch: "16"
