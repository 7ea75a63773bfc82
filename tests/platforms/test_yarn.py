"""The recipe of docs/platforms.md on a single node with YARN and HDFS."""

import os
import shutil
from pathlib import Path

import pytest

from fairrank.engines.spark.jars import spark_home
from tests.commands import rows
from tests.platforms.conftest import needs, run, submit
from tests.platforms.servers import free_ports, serving
from tests.platforms.wheels import BORROWED, bare_environment

LOOPBACK = ["spark.ui.enabled=false", "spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1"]
LOOPBACK += [f"spark.{part}.SPARK_LOCAL_IP=127.0.0.1" for part in ("executorEnv", "yarn.appMasterEnv")]
QUICK = [f"spark.{part}.extraJavaOptions=-XX:TieredStopAtLevel=1" for part in ("driver", "executor", "yarn.am")]
# The archive holds fairrank alone, and the node has its dependencies.
LIBRARIES = [f"spark.{part}.PYTHONPATH={':'.join(BORROWED)}" for part in ("executorEnv", "yarn.appMasterEnv")]


def write_site(file, settings):
    entries = (f"<property><name>{name}</name><value>{value}</value></property>" for name, value in settings.items())
    file.write_text(f"<configuration>{''.join(entries)}</configuration>")


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory, hiring):
    """Yields HADOOP_CONF_DIR and the URI of HDFS, which holds the input."""
    jars = needs("FAIRRANK_HADOOP", "the jars of hadoop.xml")
    folder = tmp_path_factory.mktemp("yarn")
    conf = folder / "conf"
    conf.mkdir()
    listeners = [f"resourcemanager.{part}" for part in ("", "scheduler.", "resource-tracker.", "admin.", "webapp.")]
    listeners += [f"nodemanager.{part}" for part in ("", "localizer.", "webapp.")]
    hdfs_port, *ports = free_ports(len(listeners) + 1)
    hdfs = f"hdfs://127.0.0.1:{hdfs_port}"
    write_site(conf / "core-site.xml", {"fs.defaultFS": hdfs, "hadoop.tmp.dir": folder, "dfs.replication": 1})
    yarn = {f"yarn.{name}address": f"127.0.0.1:{port}" for name, port in zip(listeners, ports, strict=True)}
    yarn |= {
        "yarn.resourcemanager.hostname": "127.0.0.1",
        "yarn.nodemanager.hostname": "127.0.0.1",
        "yarn.nodemanager.log-dirs": folder / "logs",
        "yarn.nodemanager.admin-env": "AWS_EC2_METADATA_DISABLED=true",
        "yarn.nodemanager.resource.memory-mb": 16384,
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.disk-health-checker.enable": "false",
        # Even so, a node will not start work on a disk of which under a tenth is free.
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
        "yarn.scheduler.maximum-allocation-mb": 16384,
        "yarn.resourcemanager.am.max-attempts": 1,
    }
    write_site(conf / "yarn-site.xml", yarn)
    queues = {"root.queues": "default", "root.default.capacity": 100, "maximum-am-resource-percent": 1}
    capacity = {f"yarn.scheduler.capacity.{name}": value for name, value in queues.items()}
    write_site(conf / "capacity-scheduler.xml", capacity)
    java = ["java", "-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", f"{conf}:{jars}/*"]
    home = {"JAVA_HOME": str(Path(shutil.which("java")).resolve().parents[1])}
    command = [*java, Path(__file__).with_name("SingleNode.java"), hdfs_port]
    with serving(command, folder, (folder / "ready").exists, home | os.environ):
        run(*java, "org.apache.hadoop.fs.FsShell", "-put", hiring.csv, "/past.csv")
        # As on a real cluster, Spark's jars are on the node, and need no upload.
        (conf / "spark-defaults.conf").write_text(
            "\n".join([*LOOPBACK, *QUICK, *LIBRARIES, f"spark.yarn.jars=local:{spark_home()}/jars/*"])
        )
        yield conf, hdfs


@pytest.fixture(scope="module")
def archive(wheel, tmp_path_factory):
    packer = needs("FAIRRANK_TOOLS", "the tools' environment") / "bin/venv-pack"
    folder = tmp_path_factory.mktemp("env")
    bare_environment(folder / "env", wheel)
    run(packer, "--prefix", folder / "env", "--output", folder / "env.tar.gz")
    shutil.rmtree(folder / "env")  # Only the archive can now give the cluster fairrank.
    return folder / "env.tar.gz"


@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_the_recipe_gives_the_local_ranks(hiring, hadoop, archive, mode, tmp_path):
    conf, hdfs = hadoop
    shipped = Path(shutil.copy(hiring.config, tmp_path / "shipped.yaml"))
    options = ["--master", "yarn", "--deploy-mode", mode, "--archives", f"{archive}#env", "--files", "shipped.yaml"]
    options += ["--num-executors", 1, "--executor-cores", 2, "--conf", "spark.executor.memoryOverhead=4g"]
    study = ["run", "--config", shipped.name, "--set", f"source.path={hdfs}/past.csv", "--run-id", "study"]
    cluster = {"HADOOP_CONF_DIR": conf, "SPARK_CONF_DIR": conf, "PYSPARK_PYTHON": "./env/bin/python", "cwd": tmp_path}
    if mode == "cluster":
        assert "would vanish" in submit(*options, *study, code=2, **cluster).stderr
    lake = f"{hdfs}/{mode}"
    submit(*options, *study, "--lake", lake, **cluster)
    assert rows(lake, "SELECT DISTINCT versions['engine'] FROM runs") == [("spark",)]
    hiring.assert_as_local(lake, "study")
