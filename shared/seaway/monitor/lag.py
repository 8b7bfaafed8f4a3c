"""Works out how far each half of a stream is behind."""

from collections.abc import Iterable, Mapping

from seaway.model.public import JobState, JobStatus, PipelineStatus, Sample
from seaway.monitor.reports import Lag

_IN_STEP_S = 1

Subjects = Mapping[str, Mapping[str, float]]


def merged_subjects(samples: Iterable[Sample]) -> Subjects:
    """An instance that has lost a pipeline still reports its old checkpoint, so the highest one counts."""
    merged: dict[str, dict[str, float]] = {}
    for sample in samples:
        for name, values in sample.subjects.items():
            known = merged.get(name, {})
            if values.get("checkpoint", 0) >= known.get("checkpoint", 0):
                merged[name] = known | values
    return merged


def lag_of(pipeline: PipelineStatus, subjects: Subjects, now: float) -> Lag:
    if not pipeline.source_id or pipeline.state in (JobState.FINISHED, JobState.CANCELED):
        return Lag()
    source, place = subjects.get(pipeline.source_id, {}), subjects.get(pipeline.id, {})
    apply_s, apply_bytes = None, whole(place.get("unread_bytes"))
    if pipeline.state is JobState.RUNNING and pipeline.lag_ms is not None and not pipeline.waiting:
        apply_s = pipeline.lag_ms / 1000
        apply_bytes = apply_bytes if apply_s > _IN_STEP_S else 0  # Its checkpoint is behind, but it is not.
    elif (since_ms := place.get("unread_since_ms")) is not None:
        apply_s = since_ms and max(now - since_ms / 1000, 0)
    return Lag(
        capture_s=source.get("lag_s"),
        capture_bytes=whole(source.get("unread_bytes")),
        apply_s=apply_s,
        apply_bytes=apply_bytes,
    )


def job_lag(status: JobStatus, subjects: Subjects, now: float) -> Lag:
    """Each figure is the largest of its pipelines'."""
    return worst(lag_of(pipeline, subjects, now) for pipeline in status.pipelines if status.unfinished)


def worst(lags: Iterable[Lag]) -> Lag:
    largest: dict[str, float] = {}
    for lag in lags:
        largest |= {name: max(value, largest.get(name, 0)) for name, value in lag if value is not None}
    return Lag.model_validate(largest)


def whole(value: float | None) -> int | None:
    return None if value is None else int(value)
