"""What a pipeline must make sure of after a restore, when Kafka no longer tells how far it had come."""

from seaway.connectors.protocols import LogSource
from seaway.connectors.receipts import KeepsReceipts
from seaway.errors import NeedsOperator
from seaway.model.progress import Phase
from seaway_worker.context import Attempt
from seaway_worker.loads.first_load import outwait_writers


async def leave_lost_cache(attempt: Attempt) -> None:
    """Before a stream goes on in a new cache. Live tables keep their rows, which a verify then repairs."""
    journal, source = attempt.journals[0], attempt.binding.sources[0]
    assert isinstance(source, LogSource)
    under_way = {
        table_id: state.stale()
        for table_id, state in journal.tables.items()
        if state.cursor or state.phase in (Phase.COPYING, Phase.CATCHING_UP, Phase.ALTERING)
    }
    if under_way:
        await journal.save_tables(under_way)
    # What they wrote before the tables were published is not in the log, and the verify would not see it yet.
    tables = [flow.origin for target in attempt.binding.targets[0].values() for flow in target.flows]
    await outwait_writers(attempt, source, tables, "The restored job")


async def check_saved_checkpoints(attempt: Attempt) -> None:
    """Before a batch goes on from the last good checkpoint in the storage, which may not be the last one."""
    binding = attempt.binding
    for sink, targets, journal in zip(binding.sinks, binding.targets, attempt.journals, strict=True):
        if not isinstance(sink, KeepsReceipts):
            continue
        manifest = await attempt.worker.checkpoints.pin(binding.plan, journal.writer, None)
        number, states = (manifest.checkpoint, manifest.state.tables) if manifest else (0, {})
        if number > binding.plan.epoch_base:  # Made since the restore.
            continue
        loaded = {key for key, state in states.items() if state.phase in (Phase.DONE, Phase.LIVE)}
        undone = [target.table for key, target in targets.items() if key not in loaded]
        if await journal.call(sink.has_published_after, journal.writer, number, undone):
            raise NeedsOperator(
                "The target may have rows from after the job's last good checkpoint, so going on could double them.",
                "Look whether the target is complete. Delete the job, and if it is not, empty it and run the job anew.",
            )
