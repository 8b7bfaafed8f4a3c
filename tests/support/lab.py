import contextlib
import os
import signal
import subprocess
import sys
import uuid

import psutil

from seaway.bus.topics import cache_topic
from seaway.cache.reader import CacheReader
from seaway.client import Client
from seaway.connectors.mysql.binlog import positions
from seaway.jobs.from_urls import sync_job
from seaway.model.progress import Phase
from seaway.model.public import EventType, JobState
from seaway.settings import Settings
from tests.support import binlog
from tests.support.database import Database
from tests.support.mysql import MySqlDatabase, ThrowawayMySql
from tests.support.processes import signal_all, tree
from tests.support.waiting import wait_for

TIMEOUT_S = 120


def settings_in(home, **values):
    fetching = Settings.load().model_dump(include={"downloads", "maven_mirror", "conda_mirror"})
    return Settings(home=home, **fetching, **values)


def command(settings, *arguments, **options):
    environment = os.environ | settings.environment() | options.pop("env", {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-m", "seaway", *map(str, arguments)], env=environment, **pipes, **options)


def seaway(settings, *arguments, code=0, **options):
    """Runs the CLI, checks its exit code, and returns what it printed."""
    with command(settings, *arguments, **options) as process:
        try:
            output, _ = process.communicate(timeout=2 * TIMEOUT_S)
        finally:
            process.kill()
    assert process.returncode == code, output
    assert "Traceback" not in output
    return output


def database_on(server):
    return MySqlDatabase(server) if isinstance(server, ThrowawayMySql) else Database(server)


class Lab:
    """One test's databases and jobs, on the shared servers and cluster."""

    def __init__(self, settings, cluster, source_server, target_server):
        self.settings, self.cluster, self.client = settings, cluster, Client(settings)
        self.source, self.target = database_on(source_server), database_on(target_server)
        self.name = f"job-{uuid.uuid4().hex[:8]}"

    def cli(self, *arguments, **options):
        return seaway(self.settings, *arguments, **options)

    def job(self, target=None, tables=(), follow=True, split_rows=None, env=None, sink=None):
        job = sync_job(self.source.url, str(target or self.target.url), tables, follow)
        job["env"] |= {"checkpoint.interval": 500, "job.retry.interval.seconds": 0.5} | (env or {})
        job["sink"][0] |= sink or {}
        if split_rows:
            job["source"][0]["snapshot.split.size" if follow else "split.size"] = split_rows
        return job

    def submit(self, name=None, **job):
        return self.client.submit(self.job(**job), name or self.name)

    def run(self, source, sink, *transforms, env=None):
        """Runs a batch job of these blocks until it ends or fails, and returns its status."""
        job = {"env": env or {}, "source": [source], "transform": list(transforms), "sink": [sink]}
        self.client.submit(job, self.name)
        return self.client.wait(self.name, TIMEOUT_S)

    def run_file(self, folder, text, *arguments, code=0):
        """Runs a job file, in which `${from}` and `${to}` are the databases' URLs."""
        (folder / "job.conf").write_text(text)
        variables = "-i", f"from={self.source.url},to={self.target.url}"
        return self.cli("run", "job.conf", "--name", self.name, *variables, *arguments, cwd=folder, code=code)

    def submit_each(self, tables, **job):
        """A job for each table, named after it."""
        replies = self.client.submit_all({table: self.job(tables=[table], **job) for table in tables})
        assert {reply.type for reply in replies} == {EventType.ACCEPTED}

    def await_jobs(self, names, state):
        wait_for(lambda: {status.name for status in self.client.jobs() if status.state is state} >= set(names))

    def start(self, name=None, **job):
        self.submit(name, **job)
        return self.settle(name)

    def settle(self, name=None):
        status = self.client.wait(name or self.name, TIMEOUT_S)
        assert not status.problems
        assert status.state is (JobState.RUNNING if status.streaming else JobState.FINISHED)
        assert {table.state for table in status.tables} == {Phase.LIVE if status.streaming else Phase.DONE}
        return status

    def assert_replicated(self, *tables, target=None, name=None):
        self.settle(name)
        tables = tables or self.source.tables()
        assert tables
        assert (target or self.target).contents(*tables) == self.source.contents(*tables)

    def status(self, name=None):
        return self.client.status(name or self.name)

    def until(self, reached, name=None):
        return wait_for(lambda: reached(status := self.status(name)) and status)

    def gauge(self, name):
        """Summed over the processes that report it."""
        return sum(sample.values.get(name, 0) for sample in self.client.metrics())

    def failure(self, name=None):
        return str(self.until(lambda status: status.state is JobState.FAILED, name).problems[0])

    def paused_table(self, name=None):
        status = self.until(lambda status: any(table.state is Phase.PAUSED for table in status.tables), name)
        (table,) = [table for table in status.tables if table.state is Phase.PAUSED]
        return table

    def pause(self, name=None):
        self.client.pause(name or self.name)
        self.until(lambda status: status.state is JobState.PAUSED, name)

    @contextlib.contextmanager
    def one_batch(self):
        """What the block commits on the source is applied together."""
        self.pause()
        yield
        self.await_cached()
        self.client.resume(self.name)

    def await_cached(self):
        if isinstance(self.source, MySqlDatabase):
            self._await_binlog_cached()
            return
        position = self.source.value("SELECT pg_current_wal_flush_lsn()")
        query = "SELECT confirmed_flush_lsn >= %s FROM pg_replication_slots WHERE database = current_database()"
        wait_for(lambda: self.source.value(query, position))

    def _await_binlog_cached(self):
        horizon = binlog.present(self.source)
        with CacheReader(self.settings, self.status().pipelines[0].source_id) as cache:
            wait_for(lambda: positions.has_reached(cache.last().frame.position.boundary, horizon))

    def await_barrier(self):
        """Until the cache has a barrier after all that it holds now."""
        with CacheReader(self.settings, self.status().pipelines[0].source_id) as cache:
            offset = cache.last().offset
            wait_for(lambda: any(stored.frame.barrier for stored in cache.after(offset)))

    def cache(self, name=None):
        return cache_topic(self.settings, self.status(name).pipelines[0].source_id)

    def pid(self, process):
        if process != "jvm":
            return wait_for(lambda: self.cluster.pids().get(process))
        return wait_for(lambda: [p.pid for p in psutil.Process(self.pid("worker")).children() if p.name() == "java"])[0]

    def kill(self, process):
        """Returns once it is back and ready."""
        restarted = "worker" if process == "jvm" else process
        old = self.pid(restarted)
        os.kill(self.pid(process), signal.SIGKILL)
        wait_for(lambda: self.cluster.pids().get(restarted, old) != old)
        self.cluster.start(detached=False)

    @contextlib.contextmanager
    def frozen(self, process):
        members = tree(self.pid(process))
        signal_all(members, signal.SIGSTOP)
        try:
            yield
        finally:
            signal_all(members, signal.SIGCONT)

    @contextlib.contextmanager
    def second(self, service):
        """Another instance of a service, beside the local cluster's."""
        ready = self.settings.home / f"{self.name}.ready"
        environment = {"SEAWAY_INSTANCE": "second", "SEAWAY_READY_FILE": str(ready)}
        with command(self.settings, "service", service, env=environment) as process:
            try:
                wait_for(ready.exists)
                yield
            finally:
                signal_all(tree(process.pid), signal.SIGKILL)

    def close(self):
        for server in (self.source.server, self.target.server):
            server.start()
        self.client.delete_all([status.name for status in self.client.jobs()])
        wait_for(lambda: not self.client.jobs())
