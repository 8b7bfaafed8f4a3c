"""What the statements in a binlog do to tables."""
