"""The formats of messages: from changes to bytes, and back."""
