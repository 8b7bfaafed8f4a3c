"""A third party's connectors, and the examples."""

import datetime

import pyarrow.dataset

from tests.support.checkout import CHECKOUT

EXAMPLES = CHECKOUT / "examples"


def test_installed_source_and_sink_run_in_a_job(lab, tmp_path):
    lab.cli("run", EXAMPLES / "plugin" / "workdays.conf", "--strict", cwd=tmp_path)
    days = [datetime.date(2030, 1, 1) + datetime.timedelta(n) for n in range(730)]
    found = pyarrow.dataset.dataset(tmp_path / "workdays", format="arrow").to_table().sort_by("day")
    assert found.to_pylist() == [{"day": day, "name": f"{day:%A}"} for day in days if day.weekday() < 5]
    assert all(len(file.read_text().splitlines()) < 60 for file in (EXAMPLES / "plugin").glob("*.py"))


def test_first_job_prints_its_rows(lab):
    output = lab.cli("run", EXAMPLES / "first_job.conf", "--strict", "-i", "orders=200")
    rows = [line.rpartition(" : ")[2].split(", ") for line in output.splitlines() if "SeaTunnelRow" in line]
    assert {item for item, _ in rows} == {"TEA", "COFFEE", "COCOA"}
    assert all(20 <= int(quantity) < 100 for _, quantity in rows)
    assert f"{len(rows)} rows copied" in output
