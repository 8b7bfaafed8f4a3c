"""What folders, Iceberg, Hive and topics have in common as targets."""
