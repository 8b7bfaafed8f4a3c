"""The `Kafka` source and sink, for users' own topics."""
