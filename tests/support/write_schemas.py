"""Writes `schemas/` from the message classes: python -m tests.support.write_schemas"""

import importlib
import json
from pathlib import Path

from seaway.bus.avro_schemas import avro_schema, schema_file_name
from seaway.model.base import Message

FOLDER = Path(__file__).parents[2] / "schemas"


def message_classes():
    for service in ("coordinator", "catalog", "checkpoint", "capture"):
        importlib.import_module(f"seaway_{service}.service")
    return sorted(Message.__subclasses__(), key=schema_file_name)


if __name__ == "__main__":
    for message in message_classes():
        (FOLDER / schema_file_name(message)).write_text(json.dumps(avro_schema(message), indent=2) + "\n")
