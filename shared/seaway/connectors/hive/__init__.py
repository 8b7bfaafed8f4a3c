"""The `Hive` source and sink. The metastore says where the files are, and Seaway reads and writes them."""
