"""The `Iceberg` source and sink. PyIceberg gives the metadata and the catalogs."""
