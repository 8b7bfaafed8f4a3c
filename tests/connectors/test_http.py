import json
import time

import pytest

from seaway.errors import NeedsOperator, TableFault, Transient
from seaway.jobs.sealing import seal_job
from tests.support.files import Read
from tests.support.streaming import Feed
from tests.support.waiting import wait_for
from tests.support.web import serving

BOOKS = [{"id": n, "title": f"é {n}"} for n in range(1, 6)]
ROWS = [tuple(book.values()) for book in BOOKS]


def block(url, **options):
    return {
        "plugin_name": "Http",
        "url": url,
        "format": "json",
        "schema": {"fields": {"id": "int", "title": "string"}},
    } | options


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (BOOKS, {}),
        ({"store": {"books": BOOKS}}, {"content_field": "$.store.books.*"}),
        ({"store": {"books": BOOKS}}, {"content_field": "$.store.books"}),
        ({"books": BOOKS}, {"json_field": {"id": "$.books[*].id", "title": "$.books[*].title"}}),
        (b"\xef\xbb\xbf" + "\r\n\r\n".join(map(json.dumps, BOOKS)).encode(), {"enable_multi_lines": True}),
        (
            (
                200,
                {"Content-Type": "text/json; charset=latin-1"},
                json.dumps(BOOKS, ensure_ascii=False).encode("latin-1"),
            ),
            {},
        ),
    ],
)
def test_rows_are_found_in_an_answer(settings, answer, options):
    with serving(lambda _: answer) as url:
        assert Read(settings, block(url, **options)).rows == ROWS


@pytest.mark.parametrize(("paging", "count"), [({}, 5), ({"total_page_size": 2}, 4)])
def test_pages_end_at_a_short_one_or_at_the_last(settings, paging, count):
    with serving(lambda request: BOOKS[2 * json.loads(request.body)["at"] - 2 :][:2]) as url:
        options = {"pageing": {"page_field": "p", "batch_size": 2} | paging, "method": "POST", "body": '{"at": ${p}}'}
        assert Read(settings, block(url, **options)).rows == ROWS[:count]


def test_a_server_that_ignores_the_page_is_noticed(settings):
    with serving(lambda _: BOOKS) as url, pytest.raises(TableFault, match="same as the page before"):
        Read(settings, block(url, pageing={"batch_size": 5}))


def test_retries_wait_as_long_as_the_server_asks(settings):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return [(503, {}, b""), (429, {"Retry-After": "1"}, b""), BOOKS][len(times) - 1]

    with serving(answer) as url:
        assert Read(settings, block(url, method="POST", retry_backoff_multiplier_ms=1)).rows == ROWS
    assert times[2] - times[1] >= 1


@pytest.mark.parametrize(
    ("answer", "kind", "message"),
    [
        ((403, {}, b""), NeedsOperator, "/books answered 403"),
        ((500, {}, b""), Transient, "in 2 tries"),
        ((429, {"Retry-After": "86400"}, b""), NeedsOperator, "pause of 86,400 s"),
        ((200, {"Content-Length": 1 << 40}, b""), NeedsOperator, "more than 256 MiB"),
        (b"<html>", TableFault, "not valid JSON"),
        ([{"id": "seven"}], TableFault, "record 1"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(settings, answer, kind, message):
    with serving(lambda _: answer) as url, pytest.raises(kind, match=message) as caught:
        Read(settings, block(f"{url}/books?key=hush", retry=1, headers={"Authorization": "hush"}))
    assert "hush" not in str(caught.value)


def test_a_redirect_to_another_server_is_refused_and_shows_no_secret(settings):
    seen = []
    with (
        serving(lambda request: seen.append(request) or BOOKS) as other,
        serving(lambda _: (302, {"Location": other}, b"")) as url,
        pytest.raises(NeedsOperator, match="answered 302") as caught,
    ):
        Read(settings, block(f"{url}/books?key=hush", headers={"Authorization": "hush"}))
    assert (seen, "hush" in str(caught.value)) == ([], False)


@pytest.mark.parametrize(("status", "onward"), [(303, ("GET", b"")), (307, ("POST", b"{}"))])
def test_a_redirect_within_the_server_is_followed(settings, status, onward):
    seen = []

    def answer(request):
        seen.append((request.command, request.body))
        return BOOKS if request.route == "/books" else (status, {"Location": "/books"}, b"")

    with serving(answer) as url:
        assert Read(settings, block(url, method="POST", body="{}")).rows == ROWS
    assert seen == [("POST", b"{}"), onward]


def test_sealed_secrets_reach_the_server(settings):
    seen = []
    with serving(lambda request: seen.append((request.headers["Authorization"], request.query)) or BOOKS) as url:
        given = block(f"{url}/?token=hush", headers={"Authorization": "Bearer hush"}, params={"api_key": "hush"})
        assert "hush" not in json.dumps(sealed := seal_job({"source": [given]}, settings))
        assert Read(settings, sealed["source"][0]).rows == ROWS
    assert seen[-1] == ("Bearer hush", {"token": "hush", "api_key": "hush"})


def test_a_stream_polls_at_its_interval(settings):
    with serving(lambda _: BOOKS) as url:
        assert ((slow := Feed(block(url, poll_interval_millis=600_000), settings)).take(), slow.take()) == (ROWS, [])
        assert ((quick := Feed(block(url, poll_interval_millis=20), settings)).take(), wait_for(quick.take)) == (
            ROWS,
            ROWS,
        )
