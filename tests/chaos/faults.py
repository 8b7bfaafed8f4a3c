"""The faults. Each is a block during which it holds, and afterwards only its cause is removed."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.chaos.stage import INSTANCES
from tests.support.processes import signal_all, tree
from tests.support.waiting import wait_for

_FULL = """
CREATE SEQUENCE IF NOT EXISTS refusals;
CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM nextval('public.refusals');
    RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
END $$;
CREATE TRIGGER full_disk BEFORE INSERT ON _seaway.checkpoints EXECUTE FUNCTION refuse();
ALTER TABLE _seaway.checkpoints ENABLE ALWAYS TRIGGER full_disk"""


class Faults:
    """`members` are those of the moment before, by which a fault finds an instance that has work."""

    def __init__(self, stage, members):
        self._stage, self._members = stage, members

    @contextlib.contextmanager
    def kill_service(self, service, pick):
        signal_all(self._processes(service, self._busy(service, pick))[:1], signal.SIGKILL)
        yield

    @contextlib.contextmanager
    def kill_service_for_long(self, service, pick):
        """Its restart is held back, so that the other instance must take over."""
        instance = self._busy(service, pick)
        old = self._processes(service, instance)
        signal_all(old[:1], signal.SIGKILL)
        with _frozen(wait_for(lambda: (new := self._processes(service, instance))[0] not in old and new)):
            yield

    def freeze_service(self, service, pick):
        return _frozen(self._processes(service, self._busy(service, pick)))

    @contextlib.contextmanager
    def freeze_writer(self, _subject, pick):
        """In the middle of a transaction, with locks in the target."""
        (owner,) = [m.instance for m in self._members if any(unit.startswith("bank/") for unit in m.owns)]
        waiters = "SELECT FROM pg_locks WHERE relation = 'transfers'::regclass AND NOT granted"
        if pick % 4:  # A lane's writer hangs up when it wakes. One that waits longer has its own task, and carries on.
            waiters += " AND waitstart < clock_timestamp() - interval '3 s'"
        with contextlib.ExitStack() as frozen:
            with self._stage.target.session() as holder:
                holder.execute("BEGIN; LOCK transfers IN SHARE MODE")
                wait_for(lambda: self._stage.target.rows(waiters), 240)
                frozen.enter_context(_frozen(self._processes("worker", owner)))
            yield

    @contextlib.contextmanager
    def kill_executor(self, _subject, pick):
        """In local mode that is the worker's JVM, or the Python processes under it."""
        instance = self._busy("worker", pick)
        jvm, *tasks = wait_for(lambda: len(found := self._spark_of(instance)) > 1 and found)
        signal_all(tasks if pick & 4 else [jvm], signal.SIGKILL)
        yield

    def kill_broker(self, _subject, pick):
        return self._stage.kafka.killed(self._broker(pick))

    def freeze_broker(self, _subject, pick):
        return self._stage.kafka.frozen(self._broker(pick))

    @contextlib.contextmanager
    def crash_database(self, side, _pick):
        self._stage.servers[side].stop(immediate=True)
        yield
        self._stage.servers[side].start()

    @contextlib.contextmanager
    def cut_connections(self, subject, _pick):
        for proxy in self._proxies(subject):
            proxy.disconnect()
        yield

    @contextlib.contextmanager
    def stall_connections(self, subject, pick):
        """Those of one broker, or of all."""
        proxies = self._proxies(subject)
        with contextlib.ExitStack() as stalls:
            for proxy in proxies if pick & 4 else [proxies[pick % len(proxies)]]:
                stalls.enter_context(proxy.stalled())
            yield

    @contextlib.contextmanager
    def fill_checkpoint_store(self, _subject, _pick):
        store = self._stage.store
        store.run(_FULL)
        yield
        wait_for(lambda: store.value("SELECT is_called FROM refusals"), 240)
        store.run("DROP TRIGGER full_disk ON _seaway.checkpoints; DROP SEQUENCE refusals")

    @contextlib.contextmanager
    def restart_everything(self, _subject, _pick):
        stage = self._stage
        services = [psutil.Process(pid) for name, pid in stage.fleet.pids().items() if name != "supervisor"]
        signal_all(services, signal.SIGKILL)
        stage.kafka.kill(*stage.kafka.numbers)
        for server in stage.servers.values():
            server.stop(immediate=True)
        yield
        with ThreadPoolExecutor() as threads:
            starts = [threads.submit(server.start) for server in stage.servers.values()]
            stage.kafka.start(*stage.kafka.numbers)
        for start in starts:
            start.result()

    def _busy(self, service, pick):
        instances = [member.instance for member in self._members if member.service == service and member.owns]
        return (instances or INSTANCES)[pick % len(instances or INSTANCES)]

    def _processes(self, service, instance):
        """The instance and its descendants, once it runs."""

        def find():
            with contextlib.suppress(KeyError, psutil.NoSuchProcess):
                return tree(self._stage.fleet.pids()[f"{service}-{instance}"])

        return wait_for(find)

    def _spark_of(self, instance):
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in self._processes("worker", instance):
                if process.name() == "java":
                    return tree(process.pid)
        return []

    def _broker(self, pick):
        return self._stage.kafka.numbers[pick % len(self._stage.kafka.numbers)]

    def _proxies(self, subject):
        return [*self._stage.kafka.proxies.values()] if subject == "kafka" else [self._stage.proxies[subject]]


@contextlib.contextmanager
def _frozen(processes):
    signal_all(processes, signal.SIGSTOP)
    try:
        yield
    finally:
        signal_all(processes, signal.SIGCONT)
