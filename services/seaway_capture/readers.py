"""The pipelines that share a source, and what each has been told."""

from seaway.bus.publisher import Publisher
from seaway.bus.topics import Topic
from seaway.model.base import Problem
from seaway.model.messages import Result, SourceReport
from seaway.model.plans import CapturePlan, Interest, Reader


class Readers:
    def __init__(self, plan: CapturePlan, publisher: Publisher) -> None:
        self.plan = plan  # Replaced from another thread.
        self._publisher = publisher
        self._told: dict[str, SourceReport] = {}

    def having(self, *interests: Interest) -> list[Reader]:
        return [reader for reader in self.plan.readers if reader.interest in interests]

    def staying(self) -> list[Reader]:
        return self.having(Interest.JOINING, Interest.READING)

    def unanswered(self, interest: Interest) -> list[Reader]:
        return [reader for reader in self.having(interest) if self._result(reader) is Result.WORKING]

    def tell(
        self, readers: list[Reader], result: Result, problem: Problem | None = None, retained_bytes: int | None = None
    ) -> None:
        for reader in readers:
            told = self._told.get(reader.pipeline)
            if told and told.revision == reader.revision:
                is_same = (told.result, told.problem, told.retained_bytes) == (result, problem, retained_bytes)
                if is_same or told.result is not Result.WORKING:  # An answer is final for its revision.
                    continue
            self._told[reader.pipeline] = report = SourceReport(
                source_id=self.plan.source_id,
                pipeline=reader.pipeline,
                revision=reader.revision,
                result=result,
                retained_bytes=retained_bytes,
                problem=problem,
            )
            self._publisher.send(Topic.COORDINATOR_INBOX, reader.job_name, report)
        for gone in self._told.keys() - {reader.pipeline for reader in self.plan.readers}:
            del self._told[gone]

    def _result(self, reader: Reader) -> Result:
        told = self._told.get(reader.pipeline)
        return told.result if told and told.revision == reader.revision else Result.WORKING
