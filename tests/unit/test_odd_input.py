"""Input that is easy to type and easy to mishandle."""

import json
from pathlib import Path

import pytest

from seaway.errors import BadInput
from seaway.jobs.from_urls import sync_job
from seaway.jobs.patterns import TableIndex, select_tables
from seaway.settings import Settings
from seaway_coordinator.intake import Intake
from tests.unit.samples import job, table

SOURCE = "postgresql://app@source.invalid/shop"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(text):
        Path("seaway.yaml").write_text(text)
        return Settings.load()

    monkeypatch.chdir(tmp_path)
    return load


@pytest.mark.parametrize(
    "url",
    [
        "host=db user=app password=hunter2",
        "app:hunter2@db/shop",
        "postgresql:/app:hunter2@db/shop",
        "postgresql+psycopg_async://app:hunter2@db/shop",
        "jdbc:oracle:thin:app/hunter2@db:1521/shop",
        "postgresql://app:hunter2/shop",
    ],
)
def test_a_password_in_a_mistyped_url_is_not_passed_on(settings, url):
    command = {"id": "c1", "type": "submit", "name": "orders", "job": job(url=url)}
    [send] = Intake(settings).handle({}, "", json.dumps(command).encode(), 1.0).sends
    assert b"hunter2" not in send.value()


@pytest.mark.parametrize("regex", ["orders_[0-9]{20240101000000}", "(?a)(?u)orders", "(" * 2000 + ")" * 2000], ids=len)
def test_a_regular_expression_that_cannot_be_compiled_is_bad_input(regex):
    with pytest.raises(BadInput, match="not a regular expression"):
        select_tables(TableIndex([table("orders")]), regexes=[regex])


@pytest.mark.parametrize("value", ["+10:00", "3.10", "022"])
def test_a_spark_setting_is_passed_on_as_it_was_written(load, value):
    assert load(f"spark:\n  spark.option: {value}\n").spark == {"spark.option": value}


def test_nested_spark_settings_mean_their_dotted_names(load):
    assert load("spark:\n  spark.executor:\n    memory: 4g\n").spark == {"spark.executor.memory": "4g"}


@pytest.mark.parametrize("name", ["1", "2024-13-01"])
def test_an_instance_may_have_a_name_that_looks_like_a_number_or_a_date(load, name):
    assert load(f"instance: {name}\n").instance == name


def test_a_home_under_an_unknown_user_is_refused(load):
    with pytest.raises(BadInput, match="home"):
        load("home: ~no-such-user/seaway\n")


def test_a_target_folder_under_an_unknown_user_is_refused():
    with pytest.raises(BadInput, match="target"):
        sync_job(SOURCE, "~no-such-user/lake")


def test_a_file_url_may_be_in_upper_case():
    assert sync_job(SOURCE, "FILE:///data/lake") == sync_job(SOURCE, "file:///data/lake")
