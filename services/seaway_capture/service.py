from seaway.bus import codec
from seaway.bus.admin import Admin
from seaway.bus.member import Seat
from seaway.bus.metrics import report_metrics
from seaway.bus.publisher import Publisher
from seaway.bus.reader import TopicReader
from seaway.bus.topics import Topic
from seaway.model.messages import Assignment, Role, Trigger
from seaway.process import patiently, start_vital_thread
from seaway.settings import Settings
from seaway_capture.source_capture import SourceCapture


def run(settings: Settings) -> None:
    admin = Admin(settings)
    admin.join_cluster()
    publisher = Publisher(settings)
    seat = Seat(settings, publisher, Role.CAPTURE)
    captures: dict[str, SourceCapture] = {}
    checkpoints = patiently(lambda: TopicReader(settings, Topic.CHECKPOINTS, from_now=True, for_ever=True))

    def pass_on_triggers() -> None:
        while True:
            entry = checkpoints.poll(1)
            if entry and entry.value and (capture := captures.get(f"capture/{entry.key}")):
                trigger = codec.decode(entry.value, Trigger)
                capture.triggers.put(trigger)

    def on_assignment(unit: str, assignment: Assignment | None, _epoch: int) -> None:
        if assignment is None or assignment.capture is None:
            captures.pop(unit).stop()
        elif unit in captures:
            captures[unit].update(assignment.capture)
        else:
            captures[unit] = SourceCapture(settings, admin, publisher, assignment.capture, seat.catch_up)

    def by_source() -> dict[str, dict[str, float]]:
        return {unit.partition("/")[2]: capture.gauges.values() for unit, capture in list(captures.items())}

    report_metrics(settings, "capture", lambda: {"sources": len(captures)}, subjects=by_source)
    start_vital_thread("triggers", pass_on_triggers)
    seat.serve(on_assignment)
