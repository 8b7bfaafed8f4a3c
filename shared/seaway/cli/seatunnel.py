"""The `seatunnel` command, with the flags of `seatunnel.sh`."""

import argparse
import contextlib
import json
import math
import sys
from pathlib import Path
from typing import Any

from seaway.cli import attached, job_files, operating, saving
from seaway.cli.connecting import any_cluster, keep_running, running_cluster
from seaway.cli.display import grid, new_console
from seaway.cli.main import run_command
from seaway.cli.outcome import raise_if_failed
from seaway.cli.printing import plain
from seaway.client import Client
from seaway.errors import BadInput, NeedsOperator
from seaway.jobfiles import load_job_file, parse_variables
from seaway.jobs.shade import encode_shaded
from seaway.model.public import JobState, JobStatus, moment
from seaway.seatunnel import objects, operations
from seaway.seatunnel.identity import FINAL, name_of, number_of, parse_number, state_of
from seaway.settings import Settings

_SHIPPED_CLUSTER = "seatunnel"


def main() -> None:
    run_command(lambda: _carry_out(_parser().parse_args()))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="seatunnel", description="Runs jobs on Seaway.", allow_abbrev=False)
    add, modes = parser.add_argument, ["cluster", "local", "client", "run"]
    add("-c", "--config", type=Path, metavar="FILE", help="the job file")
    add("-m", "--master", "-e", "--deploy-mode", type=str.lower, choices=modes, metavar="MODE", help="cluster or local")
    add("-i", "--variable", action="extend", nargs="+", default=[], metavar="K=V", help="fills ${K} in the job file")
    add("-n", "--name", default="", help="the job's name")
    add("--async", dest="detach", action="store_true", help="return once the job has started; not in local mode")
    add("-cj", "--close-job", nargs="?", const="true", default="true", type=str.lower, choices=["true", "false"])
    add("--set-job-id", metavar="ID", help="a 64-bit number")
    add("-s", "--savepoint", metavar="ID", help="save the job, and stop it")
    add("-r", "--restore", metavar="ID", help="go on from the job's saved state; needs -c")
    add("-can", "--cancel-job", "--cancel", nargs="+", metavar="ID", help="end these jobs for good")
    add("-l", "--list", action="store_true", help="list the jobs")
    add("-j", "--job-id", metavar="ID", help="print a job's state as JSON")
    add("--metrics", metavar="ID", help="print a job's metrics as JSON")
    add("--get_running_job_metrics", action="store_true", help="likewise, for all running jobs")
    add("-cn", "--cluster", metavar="NAME", help="the cluster's name")
    add("--check", action="store_true", help="only look for mistakes in the job file")
    add("--encrypt", action="store_true", help="print the job with its secrets encoded")
    add("--decrypt", action="store_true", help="print the job with its secrets decoded")
    return parser


def _carry_out(flags: argparse.Namespace) -> None:
    settings, variables = _settings(flags), parse_variables(flags.variable)
    if flags.list:
        _list(running_cluster(settings).jobs())
    elif flags.job_id:
        status = _find(settings, flags.job_id)
        _print(objects.job_object(status) if status else {"jobId": flags.job_id, "jobStatus": "UNKNOWABLE"})
    elif flags.metrics:
        _print(objects.metrics(_existing(settings, flags.metrics)))
    elif flags.get_running_job_metrics:
        running = [status for status in running_cluster(settings).jobs() if state_of(status) not in FINAL]
        _print([{"jobId": str(number_of(status)), "metrics": objects.metrics(status)} for status in running])
    elif flags.savepoint:
        saving.savepoint(settings, _existing(settings, flags.savepoint).name)
    elif flags.cancel_job:
        for status in [_existing(settings, number) for text in flags.cancel_job for number in text.split(",")]:
            _cancel(Client(settings), status)
    elif not flags.config:
        raise BadInput("There is no job file.", "Give one with -c, or see `seatunnel --help`.")
    elif flags.encrypt or flags.decrypt:
        job = load_job_file(flags.config, variables, decodes=not flags.encrypt).job
        _print(encode_shaded(job) if flags.encrypt else job)
    elif flags.check:
        job_files.check(settings, [flags.config], variables, strict=False, connect=False)
    else:
        _run(settings, job_files.load(settings, flags.config, variables, strict=False), flags)


def _settings(flags: argparse.Namespace) -> Settings:
    settings = Settings.load()
    if flags.cluster in (None, _SHIPPED_CLUSTER, settings.cluster) or flags.master == "local":
        return settings
    if not settings.kafka:
        raise BadInput(f"The local cluster is named {settings.cluster!r}.", "Leave out -cn, or set SEAWAY_KAFKA.")
    return settings.model_copy(update={"cluster": flags.cluster})


def _run(settings: Settings, loaded: job_files.LoadedJob, flags: argparse.Namespace) -> None:
    given = flags.restore or flags.set_job_id
    order = operations.Order(loaded.job, flags.name, parse_number(given) if given else None, bool(flags.restore))
    attached.check_before_first_start(settings, loaded.definition, loaded.name)
    with any_cluster(settings, math.inf) as client:
        (submission,) = operations.submissions([order], client.jobs())
        with contextlib.closing(client.news(submission.name)) as news:
            reply = client.submit(submission.job, submission.name)
            print(f"Submitted the job {plain(submission.title)}, with the job id {submission.number}.", flush=True)
            if flags.detach and flags.master != "local":
                operating.await_start(client, reply)
                keep_running(settings)
                return
            try:
                status = attached.stay_with(client, reply, news, settings, until_paused=True)
            except KeyboardInterrupt:
                if flags.close_job == "true":
                    _cancel(Client(settings), client.status(submission.name))
                else:
                    keep_running(settings)
                raise
    _print_statistics(status)
    raise_if_failed(status)
    if status.state is JobState.FAILED:
        raise NeedsOperator(f"The job {submission.number} has failed.")


def _cancel(client: Client, status: JobStatus) -> None:
    if reply := operations.stop(client, status, saves=False):
        status = operating.await_state(client, reply, lambda now: not now.unfinished) or status
    print(f"The job {number_of(status)} is {state_of(status)}.")


def _find(settings: Settings, text: str) -> JobStatus | None:
    number = parse_number(text)
    return next((status for status in running_cluster(settings).jobs() if number_of(status) == number), None)


def _existing(settings: Settings, text: str) -> JobStatus:
    if not (status := _find(settings, text)):
        raise operations.unknown(parse_number(text))
    return status


def _list(jobs: list[JobStatus]) -> None:
    rows = grid("Job ID", "Job Name", "Job Status", "Submit Time", "Finished Time", numbers_from=5)
    for status in reversed(jobs):
        state, submitted = state_of(status), moment(status.submitted_ms)
        ended = moment(status.updated_ms) if state in FINAL else ""
        rows.add_row(str(number_of(status)), plain(name_of(status)), state, submitted, ended)
    new_console().print(rows)


def _print_statistics(status: JobStatus) -> None:
    counts = objects.counts(status)
    figures = {
        "Start Time": moment(status.submitted_ms),
        "End Time": moment(status.updated_ms),
        "Total Time(s)": (status.updated_ms - status.submitted_ms) // 1000,
        "Total Read Count": counts["SourceReceivedCount"].total(),
        "Total Write Count": counts["SinkWriteCount"].total(),
        "Total Failed Count": sum(table.set_aside for table in status.tables),
    }
    rule, lines = "*" * 47, [f"{name:<26}: {value:>19}" for name, value in figures.items()]
    print(rule, "Job Statistic Information".center(47).rstrip(), rule, *lines, rule, sep="\n")


def _print(value: Any) -> None:
    json.dump(value, sys.stdout, indent=2)
    print()
