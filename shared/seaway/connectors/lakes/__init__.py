"""What the tables of Iceberg and Hive have in common."""
