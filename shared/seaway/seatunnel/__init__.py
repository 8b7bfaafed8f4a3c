"""What SeaTunnel's own tools expect: numbered jobs, its statuses and its job objects."""
