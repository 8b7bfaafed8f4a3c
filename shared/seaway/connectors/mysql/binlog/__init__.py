"""The binary log: reading it into packets, and decoding those."""
