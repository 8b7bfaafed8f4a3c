"""Finds tables in a Hadoop, Hive or REST catalog, over Seaway's disks."""
