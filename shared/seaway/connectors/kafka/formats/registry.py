"""A Schema Registry, by Confluent's REST protocol and wire format."""

import json
from typing import Any
from urllib.parse import quote

from seaway.connectors.http.client import Client, Patience, Refusal
from seaway.errors import TableFault
from seaway.settings import Settings

HEADER_BYTES = 5
_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"


def header(schema_id: int) -> bytes:
    return b"\0" + schema_id.to_bytes(4)


def id_in(message: bytes) -> int:
    if len(message) < HEADER_BYTES or message[0]:
        raise ValueError("it does not start as the Schema Registry's wire format does")
    return int.from_bytes(message[1:HEADER_BYTES])


class Registry:
    def __init__(self, url: str, settings: Settings) -> None:
        headers = {"Content-Type": _MEDIA_TYPE, "Accept": _MEDIA_TYPE}
        self._client = Client(url, headers, Patience(retries=2), settings)

    def check(self) -> None:
        self._client.fetch("GET", "/subjects")

    def register(self, subject: str, schema: Any) -> int:
        body = json.dumps({"schema": json.dumps(schema)})
        try:
            return int(
                json.loads(self._client.fetch("POST", f"/subjects/{quote(subject, '')}/versions", body=body))["id"]
            )
        except Refusal as refusal:
            fix = "Relax its compatibility." if refusal.status == 409 else refusal.fix
            raise TableFault(f"The subject {subject} does not take the table's schema. {refusal.cause}", fix) from None

    def schema(self, schema_id: int) -> Any:
        """Raises ValueError if there is none."""
        try:
            return json.loads(json.loads(self._client.fetch("GET", f"/schemas/ids/{schema_id}"))["schema"])
        except Refusal as refusal:
            if refusal.status == 404:
                raise ValueError(f"the registry has no schema {schema_id}") from None
            raise
