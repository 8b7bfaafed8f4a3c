"""Messages as Debezium writes them with Kafka Connect's JSON converter."""
