"""Target tables, the ledger beside them, and the writes to both."""
