"""Small HTTP servers on loopback."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from seaway.runtime.ports import LOOPBACK


@contextlib.contextmanager
def serving(answer):
    """`answer` takes a request, and gives a body, or a status, headers and a body. Yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.query, self.route = dict(parse_qsl(urlsplit(self.path).query)), unquote(urlsplit(self.path).path)
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = found if isinstance(found := answer(self), tuple) else (200, {}, found)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()


class SchemaRegistry:
    """The three calls that Seaway makes, by Confluent's description of them. Give it to `serving`."""

    def __init__(self):
        self.schemas, self.subjects, self.is_strict = [], {}, False

    def __call__(self, request):
        if match := re.fullmatch("/subjects/(.+)/versions", request.route):
            schema, known = json.loads(request.body)["schema"], self.subjects.setdefault(match[1], [])
            if self.is_strict and known and schema not in known:
                return 409, {}, {"error_code": 409, "message": "Incompatible schema"}
            known.append(schema)
            self.schemas += [schema] * (schema not in self.schemas)
            return {"id": self.schemas.index(schema) + 1}
        if (match := re.fullmatch(r"/schemas/ids/(\d+)", request.route)) and 0 < int(match[1]) <= len(self.schemas):
            return {"schema": self.schemas[int(match[1]) - 1]}
        return list(self.subjects) if request.route == "/subjects" else (404, {}, {"error_code": 40403})
