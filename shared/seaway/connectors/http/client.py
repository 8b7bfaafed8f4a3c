"""Requests to one server, with retries. No error shows a header, a password or a query."""

import datetime
import email.utils
import random
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

import requests

from seaway.errors import BadInput, NeedsOperator, Transient
from seaway.secrets import resolve, resolve_within
from seaway.settings import Settings
from seaway.urls import split_credentials, split_user

MAX_ANSWER_BYTES = 256 << 20
MAX_RETRY_AFTER_S = 900
_PASSING = (408, 425, 429, 500, 502, 503, 504)
_MAX_REDIRECTS = 5
_SLOWEST_ANSWER = 10  # Times the read timeout, for a server that trickles.


class Refusal(NeedsOperator):
    status = 0


@dataclass(frozen=True)
class Patience:
    retries: int = 3
    first_pause_s: float = 0.1
    longest_pause_s: float = 10
    connect_s: float = 12
    read_s: float = 60

    def pause_s(self, tries: int) -> float:
        return min(self.first_pause_s * 2.0 ** min(tries, 30), self.longest_pause_s) * random.uniform(0.5, 1)


class Client:
    def __init__(self, url: str, headers: Mapping[str, str], patience: Patience, settings: Settings) -> None:
        self._url, self._headers, self._patience, self._settings = url.strip(), headers, patience, settings
        scheme, _, address = split_credentials(self._url) or ("", "", "")
        self.shown = f"{scheme}://{address.partition('?')[0].rstrip('/')}" if scheme else "The URL"
        self._session: requests.Session | None = None

    def fetch(self, method: str, path: str = "", params: Mapping[str, str] | None = None, body: str = "") -> bytes:
        patience, tries = self._patience, 0
        while True:
            pause_s = patience.pause_s(tries)
            try:
                with self._ask(method, path, params or {}, body) as answer:
                    if 200 <= answer.status_code <= 207:
                        return self._contents(answer)
                    failure = f"{self.shown}{path} answered {answer.status_code} {(answer.reason or '')[:60]}".strip()
                    if answer.status_code not in _PASSING:
                        refusal = Refusal(f"{failure}.", "Check the URL, the method and the credentials.")
                        refusal.status = answer.status_code
                        raise refusal
                    pause_s = max(pause_s, retry_after_s(answer.headers.get("Retry-After", "")))
            except (requests.exceptions.InvalidHeader, requests.exceptions.InvalidURL, UnicodeError):
                raise BadInput(f"{self.shown} or one of its headers is malformed.", "Correct it.") from None
            except requests.RequestException as error:
                failure = f"{self.shown}{path} cannot be read: {type(error).__name__}"
            if pause_s > MAX_RETRY_AFTER_S:
                raise NeedsOperator(f"{failure}, and asks for a pause of {pause_s:,.0f} s.", "Resume the job after it.")
            if (tries := tries + 1) > patience.retries:
                raise Transient(f"{failure}, in {tries} tries.", "Check the server, or raise `retry`.")
            time.sleep(pause_s)

    def _ask(self, method: str, path: str, params: Mapping[str, str], body: str) -> requests.Response:
        """Follows redirects within the server alone, since the headers may hold secrets."""
        url, login = self._resolved()
        url = url.rstrip("/") + path if path else url
        self._session = self._session or requests.Session()
        headers = {name: resolve_within(value, self._settings) for name, value in self._headers.items()}
        query = {name: resolve_within(value, self._settings) for name, value in params.items()}
        data, timeout = resolve_within(body, self._settings).encode(), (self._patience.connect_s, self._patience.read_s)
        for _ in range(_MAX_REDIRECTS):
            answer = self._session.request(
                method,
                url,
                query,
                data or None,
                headers,
                auth=login,
                timeout=timeout,
                stream=True,
                allow_redirects=False,
            )
            onward = urljoin(answer.url, answer.headers.get("Location", ""))
            if not answer.is_redirect or urlsplit(onward)[:2] != urlsplit(url)[:2]:
                break
            answer.close()
            url, query = onward, {}
            if answer.status_code == 303:
                method, data = "GET", b""
        return answer

    def _resolved(self) -> tuple[str, Any]:
        scheme, credentials, address = split_credentials(resolve(self._url, self._settings)) or ("", "", "")
        if scheme.lower() not in ("http", "https"):
            raise BadInput("A URL does not start with http:// or https://.", "Correct it.")
        user, password = (resolve(unquote(part), self._settings).encode() for part in split_user(credentials))
        base, mark, query = address.partition("?")
        pairs = (pair.partition("=") for pair in query.split("&"))
        query = "&".join(
            n + equals + (quote(resolve(v, self._settings), "") if "${" in v else v) for n, equals, v in pairs
        )
        return f"{scheme}://{resolve_within(base, self._settings)}{mark}{query}", (user, password) if user else None

    def _contents(self, answer: requests.Response) -> bytes:
        contents, deadline = bytearray(), time.monotonic() + _SLOWEST_ANSWER * self._patience.read_s
        announced = answer.headers.get("Content-Length", "")
        is_too_large = announced.isdecimal() and int(announced[:20]) > MAX_ANSWER_BYTES
        for part in () if is_too_large else answer.iter_content(1 << 16):
            contents += part
            if is_too_large := len(contents) > MAX_ANSWER_BYTES:
                break
            if time.monotonic() > deadline:
                raise requests.Timeout
        if is_too_large:
            raise NeedsOperator(f"{self.shown} gives more than {MAX_ANSWER_BYTES >> 20} MiB.", "Ask for it in pages.")
        charset = answer.encoding if "charset" in answer.headers.get("Content-Type", "").lower() else None
        try:
            return contents.decode(charset).encode() if charset else bytes(contents)
        except (LookupError, UnicodeError):
            raise NeedsOperator(f"{self.shown} is not in the charset that it names.", "Correct the server.") from None


def retry_after_s(text: str) -> float:
    """Seconds, or a date. 0 for anything else."""
    try:
        if text.strip().isdecimal():
            return float(text)
        return (email.utils.parsedate_to_datetime(text) - datetime.datetime.now(datetime.UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
