"""The commands and their arguments."""

import atexit
import gc
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from seaway.cli import sync_options as shaping
from seaway.cli.printing import print_error
from seaway.errors import BadInput, SeawayError
from seaway.settings import Settings

INTERRUPTED = 130

app = typer.Typer(
    help="Bulk copies and change data capture, on Kafka and Spark.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
catalog = typer.Typer(help="The cache of the sources' schemas.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(catalog, name="catalog")

Job = Annotated[str, typer.Argument(metavar="JOB", help="A job's name or id.")]
Tables = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN,...", help="Such as orders, sales.* or log_*. Default: all tables."),
]
JobFile = Annotated[Path, typer.Argument(metavar="JOB_FILE", readable=False, help="HOCON, *.json or *.sql.")]
JobFiles = Annotated[list[Path], typer.Argument(metavar="JOB_FILE...", readable=False, help="HOCON, *.json or *.sql.")]
Variables = Annotated[
    list[str] | None,
    typer.Option("-i", "--variable", metavar="NAME=VALUE,...", help="Fills ${NAME} in the job file."),
]
Strict = Annotated[bool, typer.Option("--strict", help="Refuse a job with warnings, such as an unknown option.")]
Connect = Annotated[bool, typer.Option("--connect", help="Also look at the databases. Changes nothing.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return once the job has started.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Repair = Annotated[bool, typer.Option("--repair", help="Make the rows that differ equal to the source's.")]
Force = Annotated[bool, typer.Option("--force", help="Do not wait for the source's slot to be dropped.")]


def main() -> None:
    run_command(lambda: app(prog_name="seaway"))


def run_command(command: Callable[[], object]) -> None:
    gc.set_threshold(50_000)  # Imports make many objects and little garbage.
    atexit.register(gc.freeze)  # Spares the collections at exit.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A shell starts background commands with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        command()
    except SeawayError as error:
        print_error(error)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


@app.command()
def demo(seconds: Annotated[float, typer.Option(min=1, help="How long the load runs.")] = 20) -> None:
    """Replicate between two throw-away databases, under load and through an outage."""
    from seaway.demo.show import run_demo

    run_demo(Settings.load(), seconds)


@app.command()
def sync(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="postgresql:// or mysql://user:password@host/database, a file or a folder."
        ),
    ],
    target: Annotated[
        str,
        typer.Argument(
            metavar="TARGET", help="Another database, a file, a folder, kafka://, s3://, hdfs:// or iceberg:."
        ),
    ],
    tables: Tables = None,
    follow: Annotated[bool, typer.Option("--follow", help="After the copy, keep applying changes.")] = False,
    cursor: Annotated[
        str, typer.Option(metavar="COLUMN", help="Copy only rows that are new since the last run, by this column.")
    ] = "",
    name: Annotated[str, typer.Option(help="The job's name. Default: made from the arguments.")] = "",
    detach: Detach = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="After the copy, compare the target with the source.")
    ] = False,
    update: Annotated[bool, typer.Option("--update", help="Change the running job with this --name.")] = False,
    exclude: shaping.Exclude = None,
    rename: shaping.Rename = None,
    skip_columns: shaping.SkipColumns = None,
    hash_columns: shaping.HashColumns = None,
    where: shaping.Where = None,
    soft_delete: shaping.SoftDelete = False,
    change_columns: shaping.ChangeColumns = False,
    column_types: shaping.ColumnTypes = None,
    schema_changes: shaping.SchemaChanges = "",
    drop_tables: shaping.DropTables = False,
    ignore_truncate: shaping.IgnoreTruncate = False,
    bad_rows: shaping.BadRows = "",
    nul_characters: shaping.NulCharacters = "",
    invalid_dates: shaping.InvalidDates = "",
    accept_cascades: shaping.AcceptCascades = False,
) -> None:
    """Copy tables or files, and with --follow keep a database's tables up to date."""
    from seaway.cli.attached import run_job
    from seaway.jobs.from_urls import sync_job
    from seaway.jobs.sync_rules import SyncRules

    if verify and (follow or detach):
        raise BadInput("--verify waits for a copy to end.", "Run `seaway verify` on the job instead.")
    rules = SyncRules(
        exclude=_listed(exclude, "--exclude"),
        rename=_listed(rename, "--rename"),
        skip_columns=_listed(skip_columns, "--skip-columns"),
        hash_columns=_listed(hash_columns, "--hash-columns"),
        where=tuple(where or ()),
        soft_delete=soft_delete,
        change_columns=change_columns,
        column_types=tuple(column_types or ()),
        schema_changes=schema_changes,
        drop_tables=drop_tables,
        ignore_truncate=ignore_truncate,
        bad_rows=bad_rows,
        nul_characters=nul_characters,
        invalid_dates=invalid_dates,
        accept_cascades=accept_cascades,
    )
    job = sync_job(source, target, _patterns(tables), follow, cursor, rules)
    if update:
        from seaway.cli.updating import replace_job

        replace_job(Settings.load(), name, job)
    else:
        run_job(Settings.load(), job, name, detach, verify)


@app.command()
def run(
    file: JobFile,
    variables: Variables = None,
    name: Annotated[str, typer.Option("--name", "-n", help="Default: job.name, else the file's name.")] = "",
    detach: Detach = False,
    strict: Strict = False,
) -> None:
    """Run a SeaTunnel job file, and show its progress."""
    from seaway.cli import attached, job_files

    settings = Settings.load()
    loaded = job_files.load(settings, file, _variables(variables), strict, name)
    attached.run_job(settings, loaded.job, loaded.name, detach)


@app.command()
def submit(files: JobFiles, variables: Variables = None, strict: Strict = False) -> None:
    """Check all the job files, then start them and return."""
    from seaway.cli import submitting

    submitting.submit(Settings.load(), files, _variables(variables), strict)


@app.command()
def check(files: JobFiles, variables: Variables = None, strict: Strict = False, connect: Connect = False) -> None:
    """Find mistakes in job files, without a cluster."""
    from seaway.cli import job_files

    job_files.check(Settings.load(), files, _variables(variables), strict, connect)


@app.command()
def explain(file: JobFile, variables: Variables = None, connect: Connect = False) -> None:
    """Show how a job file would be planned and run."""
    from seaway.cli import explaining, job_files

    settings = Settings.load()
    loaded = job_files.load(settings, file, _variables(variables), strict=False)
    explaining.explain(settings, loaded.job, loaded.name, connect)


@app.command()
def up() -> None:
    """Start the local cluster, which then restarts whatever dies."""
    from seaway.cli.connecting import console_url
    from seaway.runtime.cluster import LocalCluster

    settings = Settings.load()
    if settings.kafka:
        raise BadInput("SEAWAY_KAFKA names other brokers.", "Unset it, or run each `seaway service NAME` against them.")
    LocalCluster(settings).start()
    print(f"Seaway is up. Kafka: {settings.bootstrap_servers()}. Data and logs: {settings.home}")
    print(f"Console: {console_url(settings)}")


@app.command()
def down() -> None:
    """Stop the local cluster. Its jobs resume at the next `up`."""
    from seaway.runtime.cluster import LocalCluster

    print("Seaway is down." if LocalCluster(Settings.load()).stop() else "Seaway was not running.")


@app.command()
def service(
    name: Annotated[str, typer.Argument(help="coordinator, catalog, checkpoint, capture, worker or gateway")],
) -> None:
    """Run one service in the foreground."""
    from seaway.process import run_service

    run_service(name, Settings.load())


@app.command()
def cluster(as_json: AsJson = False) -> None:
    """List the services' instances, and what each owns."""
    from seaway.cli import members

    members.show_members(Settings.load(), as_json)


@app.command()
def jobs(as_json: AsJson = False) -> None:
    """List the jobs."""
    from seaway.cli import inspecting

    inspecting.list_jobs(Settings.load(), as_json)


@app.command()
def status(job: Job, as_json: AsJson = False) -> None:
    """Show a job's state, tables and lag."""
    from seaway.cli import inspecting

    inspecting.show_status(Settings.load(), job, as_json)


@app.command()
def logs(job: Job, follow: Annotated[bool, typer.Option("--follow", help="Keep printing.")] = False) -> None:
    """Print a job's history."""
    from seaway.cli import inspecting

    inspecting.show_history(Settings.load(), job, follow)


@app.command()
def wait(
    jobs: Annotated[list[str], typer.Argument(metavar="JOB...", help="Names or ids.")],
    timeout: Annotated[float | None, typer.Option(min=0, metavar="S", help="Give up after so many seconds.")] = None,
) -> None:
    """Wait until a copy ends, or a stream's target has all that the source has committed."""
    from seaway.cli import inspecting

    inspecting.wait_for(Settings.load(), jobs, timeout)


@app.command()
def metrics(as_json: AsJson = False) -> None:
    """Show the services' gauges and counters."""
    from seaway.cli import inspecting

    inspecting.show_metrics(Settings.load(), as_json)


@app.command()
def top(once: Annotated[bool, typer.Option("--once", help="Print one screen and return.")] = False) -> None:
    """Watch throughput, lag and what needs attention."""
    from seaway.cli import top

    top.show(Settings.load(), once)


@catalog.command()
def refresh(url: Annotated[str, typer.Argument(metavar="URL", help="postgresql:// or mysql://user@host/db.")]) -> None:
    """Forget a database's tables, and read them anew."""
    from seaway.cli import operating

    operating.refresh_catalog(Settings.load(), url)


@app.command()
def pause(job: Job) -> None:
    """Stop writing to the target. The source's changes are still cached."""
    from seaway.cli import operating

    operating.pause(Settings.load(), job)


@app.command()
def resume(job: Job) -> None:
    """Go on with a paused or failed job."""
    from seaway.cli import operating

    operating.resume(Settings.load(), job)


@app.command()
def savepoint(job: Job) -> None:
    """Let a job catch up, stop it, and save it to the checkpoint storage."""
    from seaway.cli import saving

    saving.savepoint(Settings.load(), job)


@app.command()
def restore(
    job: Annotated[str, typer.Argument(metavar="[JOB]", help="Default: every job of a cluster that was lost.")] = "",
    file: Annotated[
        Path | None, typer.Argument(metavar="[JOB_FILE]", readable=False, help="The job's new definition.")
    ] = None,
    variables: Variables = None,
) -> None:
    """Go on from a job's savepoint, or rebuild a cluster whose Kafka was lost."""
    from seaway.cli import saving

    saving.restore(Settings.load(), job, file, _variables(variables))


@app.command()
def resync(job: Job, tables: Tables = None) -> None:
    """Empty the job's target tables and copy them again, as they are now."""
    from seaway.cli import operating

    operating.resync(Settings.load(), job, _patterns(tables))


@app.command()
def update(
    job: Job,
    file: Annotated[
        Path | None, typer.Argument(metavar="[JOB_FILE]", readable=False, help="The job's new definition.")
    ] = None,
    variables: Variables = None,
    add_tables: Annotated[list[str] | None, typer.Option(metavar="PATTERN,...", help="Also follow these.")] = None,
    remove_tables: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN,...", help="Stop following these. Their targets stay.")
    ] = None,
    tables: Annotated[list[str] | None, typer.Option(metavar="PATTERN,...", help="Follow just these.")] = None,
    add_sink: Annotated[list[str] | None, typer.Option(metavar="URL", help="Another database or folder.")] = None,
    remove_sink: Annotated[list[str] | None, typer.Option(metavar="URL", help="Its rows stay.")] = None,
    set_env: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="An option of env, such as parallelism=4.")
    ] = None,
) -> None:
    """Change a streaming job's tables, sinks or limits. What stays keeps its progress."""
    from seaway.cli import updating
    from seaway.jobs.amending import amendment

    wanted = amendment(
        _patterns(tables),
        _listed(add_tables, "--add-tables"),
        _listed(remove_tables, "--remove-tables"),
        add_sink or (),
        remove_sink or (),
        set_env or (),
    )
    updating.update(Settings.load(), job, file, _variables(variables), wanted)


@app.command()
def verify(job: Job, tables: Tables = None, repair: Repair = False, as_json: AsJson = False) -> None:
    """Compare a job's targets with its source, also while that is being written."""
    from seaway.cli import verifying

    verifying.verify(Settings.load(), job, _patterns(tables), repair, as_json)


@app.command()
def cutover(job: Job, repair: Repair = False) -> None:
    """Once nothing writes to the source: drain, verify, advance the target's sequences, and end the job."""
    from seaway.cli import verifying

    verifying.cutover(Settings.load(), job, repair)


@app.command()
def replay(job: Job, tables: Tables = None) -> None:
    """Try the rows in the dead-letter table again, as the source has them now."""
    from seaway.cli import verifying

    verifying.replay(Settings.load(), job, _patterns(tables))


@app.command()
def cancel(job: Job, force: Force = False) -> None:
    """End a job for good. The last job on a source drops its slot."""
    from seaway.cli import operating

    operating.end(Settings.load(), job, force, delete=False)


@app.command()
def delete(job: Job, force: Force = False) -> None:
    """Cancel a job and forget it. The target's rows stay."""
    from seaway.cli import operating

    operating.end(Settings.load(), job, force, delete=True)


def _patterns(values: list[str] | None) -> list[str]:
    return list(_listed(values, "--tables", "table"))


def _listed(values: list[str] | None, option: str, item: str = "rule") -> tuple[str, ...]:
    items = tuple(part.strip() for value in values or () for part in value.split(",") if part.strip())
    if values and not items:
        raise BadInput(f"{option} names no {item}.", "Give a pattern, or leave the option out.")
    return items


def _variables(values: list[str] | None) -> dict[str, str]:
    from seaway.jobfiles import parse_variables

    return parse_variables(values or ())
