"""The native routes that change something. Each returns once its command is accepted; the status shows the rest."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter

from seaway.client import RESTORE_TIMEOUT_S
from seaway.errors import BadInput, Transient
from seaway.jobs.allowing import require_allowed_path
from seaway.jobs.amending import amendment
from seaway.jobs.caller import remote_caller
from seaway.jobs.from_urls import is_path, sync_job
from seaway.jobs.preflight import check_job, check_update
from seaway.jobs.sync_rules import SyncRules
from seaway.model.plans import PipelinePlan
from seaway.model.public import Amendment, check_job_name
from seaway.planner.explain import explain
from seaway.settings import Settings
from seaway_gateway import native_forms as forms
from seaway_gateway.cluster import TheCluster
from seaway_gateway.native_forms import Accepted, TheJob

router = APIRouter(tags=["Change"])


@router.post("/check")
def check(cluster: TheCluster, form: forms.CheckForm) -> forms.Checked:
    """As `seaway check` and `seaway explain`."""
    sent = form.read(cluster.settings)
    results = check_job(sent.definition, form.name or sent.definition.env.name or "job", cluster.settings, form.connect)
    unchecked = [source.plugin for plan in results if isinstance(plan, PipelinePlan) for source in plan.sources]
    plan = list(explain(sent.definition.graph, results))
    return forms.Checked(warnings=sent.warnings, unchecked=list(dict.fromkeys(unchecked)), plan=plan)


@router.post("/jobs")
def submit(cluster: TheCluster, form: forms.JobForm) -> Accepted:
    """Run again under its name, an unfinished job resumes and a finished one runs anew."""
    sent = form.read(cluster.settings)
    reply = cluster.client().submit(sent.job, check_job_name(form.name or sent.definition.env.name))
    return Accepted(reply=cluster.shown(reply), warnings=sent.warnings)


@router.post("/sync")
def sync(cluster: TheCluster, form: forms.SyncForm) -> Accepted:
    """As `seaway sync --detach`."""
    _require_usable_paths([form.source, form.target], cluster.settings)
    rules = SyncRules(**{field.name: _frozen(getattr(form, field.name)) for field in dataclasses.fields(SyncRules)})
    with remote_caller():
        job = sync_job(form.source, form.target, form.tables, form.follow, form.cursor, rules)
    name, client = check_job_name(form.name or job["env"]["job.name"]), cluster.client()
    if form.update:
        check_update(job, name := client.status(name).name, cluster.settings)
    return Accepted(reply=cluster.shown(client.update(name, job) if form.update else client.submit(job, name)))


@router.put("/jobs/{job}")
def replace(cluster: TheCluster, entry: TheJob, form: forms.JobForm) -> Accepted:
    """Gives a streaming job a new definition. Tables and sinks that stay keep their progress."""
    sent = form.read(cluster.settings)
    check_update(sent.job, entry.status.name, cluster.settings)
    return Accepted(reply=cluster.shown(cluster.client().update(entry.status, sent.job)), warnings=sent.warnings)


@router.patch("/jobs/{job}")
def amend(cluster: TheCluster, entry: TheJob, form: forms.AmendmentForm) -> Accepted:
    """Changes a streaming job's tables, sinks or limits."""
    _require_usable_paths([*form.add_sinks, *form.remove_sinks], cluster.settings)
    env = [f"{name}={value}" for name, value in form.env.items()]
    with remote_caller():
        wanted = amendment(form.tables, form.add_tables, form.remove_tables, form.add_sinks, form.remove_sinks, env)
    if wanted == Amendment():
        raise BadInput("The update changes nothing.", "Name tables, sinks or options of env.")
    return Accepted(reply=cluster.shown(cluster.client().amend(entry.status, wanted)))


@router.delete("/jobs/{job}")
def delete(cluster: TheCluster, entry: TheJob, force: bool = False) -> Accepted:
    """Cancels a job and forgets it. The target's rows stay."""
    return Accepted(reply=cluster.shown(cluster.client().delete(entry.status, force), may_vanish=True))


@router.post("/jobs/{job}/pause")
def pause(cluster: TheCluster, entry: TheJob) -> Accepted:
    return Accepted(reply=cluster.shown(cluster.client().pause(entry.status)))


@router.post("/jobs/{job}/resume")
def resume(cluster: TheCluster, entry: TheJob) -> Accepted:
    """Also from a savepoint, and after a failure."""
    return Accepted(reply=cluster.shown(cluster.client().resume(entry.status)))


@router.post("/jobs/{job}/savepoint")
def savepoint(cluster: TheCluster, entry: TheJob) -> Accepted:
    """It is stored once the status's `savepoint` is `done`."""
    return Accepted(reply=cluster.shown(cluster.client().savepoint(entry.status)))


@router.post("/jobs/{job}/cancel")
def cancel(cluster: TheCluster, entry: TheJob, form: forms.ForceForm | None = None) -> Accepted:
    return Accepted(reply=cluster.shown(cluster.client().cancel(entry.status, bool(form and form.force))))


@router.post("/jobs/{job}/resync")
def resync(cluster: TheCluster, entry: TheJob, form: forms.TablesForm | None = None) -> Accepted:
    """Empties target tables, and copies them again."""
    return Accepted(reply=cluster.shown(cluster.client().resync(entry.status, form.tables if form else ())))


@router.post("/jobs/{job}/verify")
def verify(cluster: TheCluster, entry: TheJob, form: forms.VerifyForm | None = None) -> Accepted:
    """The result appears in each pipeline's `errand`, whose number is the reply's version."""
    form = form or forms.VerifyForm()
    return Accepted(reply=cluster.shown(cluster.client().verify(entry.status, form.tables, form.repair)))


@router.post("/jobs/{job}/cutover")
def cutover(cluster: TheCluster, entry: TheJob, form: forms.RepairForm | None = None) -> Accepted:
    """Its result appears as a verify's does."""
    return Accepted(reply=cluster.shown(cluster.client().cutover(entry.status, bool(form and form.repair))))


@router.post("/jobs/{job}/replay")
def replay(cluster: TheCluster, entry: TheJob, form: forms.TablesForm | None = None) -> Accepted:
    """Tries the dead letters again. Its result appears as a verify's does."""
    return Accepted(reply=cluster.shown(cluster.client().replay(entry.status, form.tables if form else ())))


@router.post("/jobs/{job}/wait")
def wait(cluster: TheCluster, entry: TheJob, form: forms.WaitForm | None = None) -> forms.Waited:
    """Until a copy ends, a stream's target has all that its source has committed now, or the job cannot go on."""
    name, client = entry.status.name, cluster.client()
    try:
        return forms.Waited(timed_out=False, status=client.wait(name, (form or forms.WaitForm()).timeout_s))
    except Transient:
        return forms.Waited(timed_out=True, status=(cluster.board.find(name) or entry).status)


@router.post("/restore")
def restore(cluster: TheCluster, form: forms.RestoreForm) -> Accepted:
    """Brings back the jobs that a lost cluster saved."""
    return Accepted(reply=cluster.client(RESTORE_TIMEOUT_S).restore(form.job))


@router.post("/catalog/refresh")
def refresh(cluster: TheCluster, form: forms.RefreshForm) -> Accepted:
    """Reads a database's tables anew."""
    return Accepted(reply=cluster.client().refresh_catalog(form.url, form.password))


def _require_usable_paths(ends: Iterable[str], settings: Settings) -> None:
    """Before the job is made, which already looks into a source's folder."""
    for end in ends:
        if end.strip().lower().startswith("iceberg:"):
            end = end.strip()[len("iceberg:") :].partition("?")[0]
        if is_path(end):
            if not end.lower().startswith(("/", "file:///")):
                raise BadInput("A source or a target is neither a URL nor an absolute path.", "Give one of those.")
            require_allowed_path(end, settings)


def _frozen(value: object) -> Any:
    return tuple(value) if isinstance(value, list) else value
