"""Errands on a lab's job."""

import contextlib

from tests.support.lab import TIMEOUT_S


def outcome(lab, reply):
    with contextlib.closing(lab.client.watch(reply, TIMEOUT_S)) as statuses:
        errands = (status.pipelines[0].errand for status in statuses)
        return next(errand for errand in errands if errand and errand.number == reply.version and errand.done)


def verified(lab, **options):
    """By the tables' bare names: the rows missing, surplus, different and repaired."""
    status = outcome(lab, lab.client.verify(lab.name, **options))
    assert [found.problem for found in (status, *status.findings) if found.problem] == []
    return {f.table.rpartition(".")[2]: (f.missing, f.surplus, f.different, f.repaired) for f in status.findings}
