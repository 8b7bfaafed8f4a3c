"""How a service writes its log."""

import json
import logging
from datetime import UTC, datetime

from seaway.settings import Settings


def start_logging(service: str, settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.captureWarnings(True)
    for ours in ("seaway", f"seaway_{service}"):
        logging.getLogger(ours).setLevel(logging.INFO)
    if settings.log_format == "json":
        origin = {"cluster": settings.cluster, "service": service, "instance": settings.instance}
        for handler in logging.root.handlers:
            handler.setFormatter(_JsonLines(origin))


class _JsonLines(logging.Formatter):
    def __init__(self, origin: dict[str, str | None]) -> None:
        super().__init__()
        self._origin = origin

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname, **self._origin, "logger": record.name}
        trace = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(line | {"message": record.getMessage()} | trace)
