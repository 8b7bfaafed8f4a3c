"""The catalog cache and the commands for many jobs, through the cluster."""

import json

from seaway.model.public import EventType, JobState
from tests.support.lab import TIMEOUT_S
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for


def catalog_counts(lab):
    """Those of the catalog service, such as `hits`."""
    samples = [sample for sample in lab.client.metrics() if sample.service == "catalog"]
    latest = max(samples, key=lambda sample: sample.time_ms).values
    return {name.split("_")[1]: value for name, value in latest.items()}


def fill(lab, *tables):
    lab.source.run(*(f"CREATE TABLE {t} AS SELECT n id, '{t}' || n note FROM generate_series(1, 5) n" for t in tables))


def copies(lab, *tables):
    return {table: lab.job(tables=[table], follow=False) for table in tables}


def test_jobs_share_one_fetch_and_see_ddl_at_once(lab):
    tables = [f"t{n}" for n in range(8)]
    fill(lab, *tables, "altered", "replaced")
    assert "Read 10 tables" in lab.cli("catalog", "refresh", lab.source.url)
    before = catalog_counts(lab)
    replies = lab.client.submit_all(copies(lab, *tables) | {"bad": {"source": []}})
    assert [(r.name, r.type) for r in replies] == [
        *((table, EventType.ACCEPTED) for table in tables),
        ("bad", EventType.REJECTED),
    ]
    assert lab.cli("wait", replies[0].job_id, *tables[1:]).splitlines() == [f"{t} is FINISHED." for t in tables]
    after = wait_for(lambda: (now := catalog_counts(lab))["hits"] >= before["hits"] + len(tables) and now)
    assert after["fetches"] - before["fetches"] <= 1  # The refresh's, if it had not been reported yet.

    lab.source.run("ALTER TABLE altered ADD more int DEFAULT 7; DROP TABLE replaced")
    fill(lab, "replaced", "created")
    changed = copies(lab, "altered", "replaced", "created")
    lab.client.submit_all(changed)
    assert {status.state for status in lab.client.wait_all(list(changed), TIMEOUT_S)} == {JobState.FINISHED}
    assert lab.target.contents(*lab.source.tables()) == lab.source.contents(*lab.source.tables())

    assert "catalog_hits_total" in lab.cli("metrics")
    assert {"catalog", "worker"} <= {sample["service"] for sample in json.loads(lab.cli("metrics", "--json"))}


def test_a_hanging_database_delays_no_other_lookup(lab):
    fill(lab, "near")
    with Proxy(lab.source.server) as proxy:
        far = lab.job(follow=False)
        far["source"][0]["url"] = proxy.url(lab.source.name)
        lab.client.refresh_catalog(far["source"][0]["url"])
        proxy.freeze()
        lab.client.submit_all({"far": far} | copies(lab, "near"))
        lab.assert_replicated(name="near")
        assert (lab.status("far").state, lab.status("far").tables) == (JobState.CREATED, [])


def test_a_refresh_that_fails_says_why_without_the_password(lab):
    url = lab.source.server.url(lab.source.name, "nobody", "not-the-secret")
    output = lab.cli("catalog", "refresh", url, code=2)
    assert "refused the connection" in output and "not-the-secret" not in output


def test_submit_names_each_refused_file_and_starts_the_others(lab, tmp_path):
    fill(lab, "there")
    for name, job in copies(lab, "missing", "there").items():
        job["env"]["job.name"] = name
        (tmp_path / f"{name}.json").write_text(json.dumps(job))
    output = lab.cli("submit", "missing.json", "there.json", cwd=tmp_path, code=2)
    assert "missing.json: The pattern 'missing' matches no table" in output
    assert "Started there" in output and "1 of 2 jobs did not start" in output
    lab.assert_replicated(name="there")
