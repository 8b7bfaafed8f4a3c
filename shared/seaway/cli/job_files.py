"""The commands that take job files."""

import contextlib
import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seaway.cli.printing import plain, print_error
from seaway.errors import BadInput
from seaway.jobfiles import JobFile, load_job_file
from seaway.jobfiles.loading import SECTIONS
from seaway.jobs.definition import FOLDER, JobDefinition, read_job
from seaway.jobs.unknown_options import UnusablePlugin, unknown_options
from seaway.model.plans import PipelinePlan
from seaway.model.public import check_job_name
from seaway.settings import Settings

_MAX_WARNINGS = 100


@dataclass(frozen=True)
class LoadedJob:
    path: Path
    name: str
    job: dict[str, Any]
    definition: JobDefinition


def load(settings: Settings, path: Path, variables: Mapping[str, str], strict: bool, name: str = "") -> LoadedJob:
    """Prints the file's warnings."""
    file = load_job_file(path, variables)
    job = {section: value for section, value in file.job.items() if section in SECTIONS}
    if isinstance(env := job.get("env") or {}, dict):
        job["env"] = env | {FOLDER: str(Path.cwd())}
    warnings = list(file.warnings)
    try:
        with naming(path):
            warnings += _unknown(file, settings)
            definition = read_job(job)
            name = check_job_name(name or definition.env.name or path.stem)
        warnings += [f"{path}: {warning}" for warning in definition.warnings]
    except UnusablePlugin as error:
        raise file.where(error.path).error(error.cause, error.fix) from None
    finally:  # A misspelt key often explains the error that follows.
        for warning in warnings[:_MAX_WARNINGS]:
            _say(f"Warning: {warning}")
        if len(warnings) > _MAX_WARNINGS:
            _say(f"Warning: {path}: Only the first {_MAX_WARNINGS} warnings are shown.")
    if strict and warnings:
        raise BadInput(f"{path}: --strict refuses a job with warnings.", "Correct what they name, or leave it out.")
    return LoadedJob(path, name, job, definition)


def check(settings: Settings, paths: Sequence[Path], variables: Mapping[str, str], strict: bool, connect: bool) -> None:
    for loaded, unchecked in _checked(settings, paths, variables, strict, connect):
        print(plain(f"{loaded.path}: OK"))
        if unchecked:
            reason = "only a worker can look them up" if connect else "that takes --connect"
            print(f"  The tables and columns of {', '.join(unchecked)} were not checked: {reason}.")


def checked_by_name(
    settings: Settings, paths: Sequence[Path], variables: Mapping[str, str], strict: bool
) -> dict[str, LoadedJob]:
    jobs: dict[str, LoadedJob] = {}
    for loaded, _ in _checked(settings, paths, variables, strict, connect=False):
        if (other := jobs.setdefault(loaded.name, loaded)) is not loaded:
            raise BadInput(
                f"{other.path} and {loaded.path} are both named {loaded.name!r}.", "Give each its own job.name."
            )
    return jobs


def _checked(
    settings: Settings, paths: Sequence[Path], variables: Mapping[str, str], strict: bool, connect: bool
) -> Iterator[tuple[LoadedJob, list[str]]]:
    """Each good file, with its sources whose tables stayed unknown. Ends in an error if any file was bad."""
    from seaway.jobs.preflight import check_job

    refused = 0
    for path in paths:
        try:
            loaded = load(settings, path, variables, strict)
            with naming(path):
                results = check_job(loaded.definition, loaded.name, settings, connect)
        except BadInput as error:
            if len(paths) == 1:
                raise
            print_error(error)
            refused += 1
            continue
        plans = [result for result in results if isinstance(result, PipelinePlan)]
        yield loaded, list(dict.fromkeys(source.plugin for plan in plans for source in plan.sources))
    if refused:
        raise BadInput(f"{refused} of {len(paths)} job files cannot run.", "Correct the errors above.")


def _unknown(file: JobFile, settings: Settings) -> Iterator[str]:
    for option in itertools.islice(unknown_options(file.job, settings), _MAX_WARNINGS + 1):
        yield f"{file.where(option.path)}: {option.message}"


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnusablePlugin:
        raise
    except BadInput as error:
        raise BadInput(f"{path}: {error.cause}", error.fix) from None


def _say(text: str) -> None:
    print(plain(text), file=sys.stderr)
