"""Storage outside Kafka, for checkpoints, job definitions and history."""
