"""The web console, in Chromium."""

import pytest
from playwright.sync_api import expect

from seaway.model.public import JobState
from tests.support.browser import chromium
from tests.support.gateway import ADMIN_TOKEN, MARKUP, READ_TOKEN, TOKENS, another_gateway, fake_job
from tests.support.tables import BINS
from tests.support.web import serving

pytestmark = pytest.mark.slow
QUOTED = MARKUP.replace('"', '""')


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It fails a test whose scripts do, or that loads anything from another host."""
    page, errors, urls = browser.new_page(), [], []
    page.set_default_timeout(90_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: errors.append(line.text) if "Content Security Policy" in line.text else None)
    page.on("request", lambda request: urls.append(request.url))
    yield page
    assert not page.evaluate("top.hacked") and page.locator("img[src=x]").count() == 0
    page.close()
    assert errors == [] and all(url.startswith("http://127.0.0.1:") for url in urls)


def press(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def test_a_job_is_corrected_checked_and_submitted(lab, gateway, page):
    page.goto(gateway.url)
    expect(page.get_by_text("No job is running.")).to_be_visible()
    press(page, "New job", "link")
    editor = page.get_by_label("Job file")
    example = editor.input_value()
    editor.fill(example.replace("Console", "Consol"))
    press(page, "Submit")
    expect(page.locator(".concern.error")).to_contain_text("Did you mean Console?")
    assert editor.evaluate("e => e.value.slice(e.selectionStart, e.selectionEnd)") == "  Consol {}"
    assert lab.client.jobs() == []

    editor.fill(example.replace("100", "${n}"))
    page.get_by_label("Variables").fill("n = 7")
    press(page, "Check")
    expect(page.locator("pre")).to_contain_text("sink Console")
    press(page, "Submit")
    expect(page.locator(".title")).to_have_text("first-jobFinished")
    expect(page.locator(".node")).to_contain_text(["7 rows read", "7 rows written"])
    press(page, "Logs", "tab")
    expect(page.get_by_role("tabpanel")).to_contain_text("rowIndex=7")
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("There are no jobs yet.")).to_be_visible()


def test_a_stream_with_markup_in_its_names_is_watched_and_operated(lab, gateway, page):
    lab.source.run(BINS.replace("bins", f'"{QUOTED}"'))
    lab.start(MARKUP, env={"bad-rows": "set_aside"})
    lab.target.run(f'ALTER TABLE "{QUOTED}" ADD CONSTRAINT "{QUOTED}" CHECK (id < 3)')
    lab.source.run(f'ALTER TABLE "{QUOTED}" ADD "<i>" int', f"INSERT INTO \"{QUOTED}\" VALUES (3, 'big')")
    page.goto(gateway.url)
    expect(page.locator(".concern", has_text=MARKUP)).to_contain_text("1 row is set aside")
    page.locator(".concern a").click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".node strong")).to_have_text(["Postgres-CDC", "Kafka", "Jdbc"])
    expect(page.get_by_role("img", name="Lag over time")).to_be_visible()
    panel, dialog = page.get_by_role("tabpanel"), page.get_by_role("dialog")
    tabs = {"Tables": MARKUP, "Dead letters": f'constraint "{MARKUP}"', "Schema changes": "<i>", "Logs": MARKUP}
    for tab, text in (tabs | {"Checkpoints": lab.status(MARKUP).id, "Options": "set_aside"}).items():
        press(page, tab, "tab")
        expect(panel).to_contain_text(text)

    press(page, "Verify")
    press(dialog, "Verify")
    expect(panel).to_contain_text("Differs")
    lab.target.run(f'ALTER TABLE "{QUOTED}" DROP CONSTRAINT "{QUOTED}"')
    press(page, "Replay")
    expect(panel).to_contain_text("From the last replay.")
    press(page, "Pause")
    expect(page.locator(".title .badge")).to_have_text("Paused")
    press(page, "Resume")
    lab.until(lambda status: status.state is JobState.RUNNING, MARKUP)
    lab.settle(MARKUP)
    press(page, "Savepoint")
    expect(page.locator(".title")).to_contain_text("Savepoint stored")
    lab.target.run(f'DELETE FROM "{QUOTED}"')
    press(page, "Re-sync")
    dialog.get_by_label("Tables").fill("nothing")
    press(dialog, "Re-sync")
    expect(page.locator(".toast .concern")).to_contain_text("nothing")
    press(page, "Re-sync")
    press(dialog, "Re-sync")
    expect(page.locator(".title .badge")).to_have_text(["Running"])
    lab.settle(MARKUP)
    assert lab.target.rows(f'SELECT id FROM "{QUOTED}" ORDER BY id') == [(1,), (2,), (3,)]
    press(page, "Cancel job")
    press(dialog, "Cancel job")
    expect(page.locator(".title .badge")).to_have_text("Canceled")


def test_the_list_is_searched_filtered_and_paged_and_shows_a_failure_with_its_fix(lab, gateway, page):
    lab.source.run(BINS)
    lab.client.submit_all({f"copy-{number}": fake_job(1) for number in range(60)})
    lab.submit("broken", tables=[MARKUP])
    lab.failure("broken")
    page.goto(f"{gateway.url}/#/jobs")
    rows = page.locator("tbody tr")
    expect(page.locator("footer")).to_contain_text("50 of 61 jobs")
    press(page, "Next")
    expect(rows).to_have_count(11)
    page.get_by_label("Search jobs").press_sequentially("COPY-5")
    expect(page.locator("footer")).to_contain_text("11 of 11 jobs")
    expect(page.get_by_label("Search jobs")).to_be_focused()
    page.get_by_label("Search jobs").fill("")
    press(page, "Needs attention")
    expect(rows).to_have_count(1)
    press(page, "broken", "link")
    expect(page.locator(".concern.error")).to_contain_text("<img src=x")
    expect(page.locator(".concern .fix")).to_be_visible()
    press(page, "Members", "link")
    expect(page.locator("main")).to_contain_text("catalog.requests/0")


def test_a_token_is_asked_for_and_a_lost_gateway_is_told_of(lab, page):
    lab.client.submit(fake_job(), lab.name)
    lab.settle()
    with another_gateway(lab.settings, **TOKENS, SEAWAY_HTTP_CONTEXT_PATH="/zeta") as (address, _):
        page.goto(f"http://{address}/zeta#/jobs/{lab.status().id}")
        for token, sign in (("wrong", "missing or wrong"), (READ_TOKEN, "Read-only")):
            page.get_by_label("Access token").fill(token)
            press(page, "Sign in")
            expect(page.get_by_text(sign)).to_be_visible()
        expect(page.locator("h1")).to_have_text(lab.name)
        expect(page.locator(".actions button")).to_have_count(0)
        press(page, "Sign out")
        page.get_by_label("Access token").fill(ADMIN_TOKEN)
        press(page, "Sign in")
        expect(page.get_by_role("button", name="Delete")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer.")


def test_a_page_of_another_origin_cannot_submit(lab, gateway, page):
    with serving(lambda _: (200, {"Content-Type": "text/html"}, b"<title>Other</title>")) as url:
        page.goto(url)
        script = (
            "([url, job]) => fetch(url, {method: 'POST', mode: 'no-cors', body: JSON.stringify(job)}).catch(String)"
        )
        page.evaluate(script, [f"{gateway.url}/submit-job", fake_job()])
        assert lab.client.jobs() == []
        page.goto(gateway.url)
        page.evaluate(script, [f"{gateway.url}/submit-job", fake_job()])
        assert len(lab.client.jobs()) == 1
