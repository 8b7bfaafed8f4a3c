"""MySQL and MariaDB, as sources, log sources and transactional sinks."""
