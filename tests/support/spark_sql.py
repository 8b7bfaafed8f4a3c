"""Runs statements in a Spark with Iceberg's runtime and Hive's own readers, and prints their rows as JSON.

Its arguments are a folder, whose `lake` becomes the catalog of that name, a metastore's URI, and the statements.
"""

import json
import os
import sys

from pyspark.sql import SparkSession

from seaway.runtime.java import java_home
from seaway.settings import Settings
from tests.support.peers import peer_jars


def main(folder, metastore, *statements):
    os.environ |= {"JAVA_HOME": str(java_home(Settings.load())), "SPARK_LOCAL_IP": "127.0.0.1", "TZ": "UTC"}
    options = {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, peer_jars("iceberg-spark"))),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": f"file://{folder}/lake",
        "spark.sql.warehouse.dir": f"{folder}/spark",
        "spark.hadoop.hive.metastore.uris": metastore,
        "spark.hadoop.hive.exec.scratchdir": f"{folder}/scratch",
        "spark.sql.hive.convertMetastoreParquet": "false",
        "spark.sql.hive.convertMetastoreOrc": "false",
    }
    spark = SparkSession.builder.master("local[1]").config(map=options).enableHiveSupport().getOrCreate()
    print(json.dumps([spark.sql(statement).collect() for statement in statements]))


main(*sys.argv[1:])
