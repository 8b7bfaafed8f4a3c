"""Spark's JDBC source and writer, and the driver's own JDBC connections."""

from pyspark.sql import DataFrame, SparkSession


def frame(session: SparkSession, read: object) -> DataFrame:
    raise NotImplementedError
