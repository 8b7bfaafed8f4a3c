"""Every example of the manual is well-formed, and every link leads somewhere. tests/e2e runs those that start jobs."""

import json
import re
import shlex

import pytest
import typer

from seaway.cli.main import app
from seaway.jobfiles import load_job_file
from seaway.jobs.unknown_options import unknown_options
from seaway.settings import Settings
from tests.support.checkout import CHECKOUT
from tests.support.manual import FENCE, PAGES, examples

COMMANDS = [
    line.removeprefix("$ ")
    for example in examples("", "sh")
    for line in example.text.replace("\\\n", "").splitlines()
    if re.match(r"(\$ )?seaway ", line) and "[" not in line
]
JOBS = [one for one in examples("hocon", "json", "sql") if one.language != "sql" or "'connector'" in one.text]


@pytest.mark.parametrize("line", COMMANDS)
def test_the_cli_takes_each_command(line):
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context("seaway", words).args == []


@pytest.mark.parametrize("example", JOBS, ids=lambda example: example.page)
def test_each_job_parses_and_has_only_known_options(example, tmp_path, monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    text = (
        json.dumps(found.get("job", found))
        if example.language == "json" and (found := json.loads(example.text))
        else example.text
    )
    file = load_job_file(f"job.{example.language}", contents=text.encode())
    assert [option.message for option in unknown_options(file.job, Settings(home=tmp_path))] == []


@pytest.mark.parametrize("example", [e for e in examples("yaml") if "prometheus" not in e.text], ids=lambda e: e.page)
def test_each_settings_file_loads(example, tmp_path, monkeypatch):
    (tmp_path / "seaway.yaml").write_text(example.text)
    monkeypatch.chdir(tmp_path)
    assert Settings.load() != Settings()


def test_every_setting_is_in_the_manual():
    page = (CHECKOUT / "docs" / "running.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", FENCE.sub("", page.read_text()))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor
