"""What lakes and topics have in common as targets."""
