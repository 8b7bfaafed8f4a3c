"""The `Kafka` source. A batch reads up to the ends that it finds. In a streaming job it is a feed."""

import json
import math
from collections import Counter
from collections.abc import Sequence

from confluent_kafka.admin import AclOperation  # type: ignore[attr-defined]

from seaway.connectors.feeds import Portion
from seaway.connectors.kafka.brokers import Brokers, require_right
from seaway.connectors.kafka.options import KafkaSourceOptions, TopicBlock
from seaway.connectors.kafka.positions import Position, Stretch, Survey, tell_group
from seaway.connectors.kafka.tables import Describer, Reading
from seaway.connectors.protocols import Increment, Rows, Selection, Snapshot
from seaway.errors import BadInput
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway.settings import Settings

_SPLIT_OFFSETS = 250_000
_USUAL_MESSAGE_BYTES = 200


class KafkaSource:
    options_model = KafkaSourceOptions
    is_local = False
    idles = True
    poll_interval_s = 0.1

    def __init__(self, options: KafkaSourceOptions, settings: Settings) -> None:
        self._options, self._settings, self._brokers = options, settings, Brokers(options, settings)
        self.endpoint = self._brokers.endpoint

    def tables(self) -> list[TableSchema]:
        describer, options = Describer(self._brokers, self._options.group, self._settings), self._options
        tables = [
            t for place, block in enumerate(options.blocks) for t in describer.tables(place, block, options.output)
        ]
        if twice := [name for name, count in Counter(table.id for table in tables).items() if count > 1]:
            raise BadInput(f"Two blocks of table_list are both {twice[0]}.", "Give each its own schema.table.")
        return tables

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        marks: set[str] = set()
        for table in tables:
            block, survey = self._block(table), self.survey(table)
            needed = dict.fromkeys(survey.topic_ids, AclOperation.READ)
            needed |= {block.dead_letter_topic: AclOperation.WRITE} if block.dead_letter_topic else {}
            found = self._brokers.describe(list(needed), with_rights=True)
            for topic, right in needed.items():
                if topic not in found:
                    raise BadInput(f"The topic {topic} does not exist.", "Create it.")
                require_right(found[topic], right)
            if block.dead_letter_topic in survey.topic_ids:
                raise BadInput(f"dead_letter_topic {block.dead_letter_topic} is also read.", "Choose another.")
            survey.first_position(self._options.group)
            marks |= {f"{self.endpoint}/{topic}" for topic in survey.topic_ids}
        return marks

    def snapshot(self) -> Snapshot:
        return _Ends(self, self._options)

    def read_split(self, table: TableSchema, split: Split, token: str, storage: str, selection: Selection) -> Rows:
        from seaway.connectors.kafka.reading import MessageRows

        return MessageRows(self._brokers, self._options.group, self._block(table), table, split.bounds, self._settings)

    def first_position(self, table: TableSchema, anew: bool) -> str:
        return self.survey(table).first_position(self._options.group, anew).model_dump_json()

    def portion_after(self, table: TableSchema, position: str) -> Portion | None:
        survey, start = self.survey(table), Position.model_validate_json(position)
        if not (waiting := survey.after(start)):
            return None
        # Each partition gets its share, so that none falls behind the others.
        share = min(_SPLIT_OFFSETS / sum(stretch.end - stretch.start for stretch in waiting), 1)
        taken = [s._replace(end=s.start + math.ceil((s.end - s.start) * share)) for s in waiting]
        start = start.moved({(s.topic, s.partition): s.start for s in taken}, survey.topic_ids)
        end = start.moved({(s.topic, s.partition): s.end for s in taken})
        return Portion([_split(0, taken, start.model_dump_json())], end.model_dump_json(), has_more=share < 1)

    def acknowledge(self, table: TableSchema, position: str) -> None:
        if self._options.commits:
            tell_group(self._brokers, self._options.group, Position.model_validate_json(position))

    def survey(self, table: TableSchema) -> Survey:
        return Survey(self._brokers, self._block(table), Reading.model_validate_json(table.reading).topic)

    def _block(self, table: TableSchema) -> TopicBlock:
        return _block(self._options, table)


class _Ends:
    token = cut = ""

    def __init__(self, source: KafkaSource, options: KafkaSourceOptions) -> None:
        self._source, self._options = source, options

    def storage(self, table: TableSchema) -> str:
        return json.dumps([table.version, self._source.survey(table).topic_ids], sort_keys=True)

    def has_stable_splits(self, table: TableSchema) -> bool:
        return True

    def splits(self, table: TableSchema, whole: bool) -> list[Split]:
        return self._after(table, whole, None).splits

    def increment(self, table: TableSchema, whole: bool, since: str | None, upserts: bool) -> Increment | None:
        """The sink's own record of the last run counts for more than the group's, which is written after it."""
        goes_on = _block(self._options, table).start_mode == "group_offsets" and self._options.commits
        return self._after(table, whole, since) if goes_on else None

    def close(self) -> None:
        return

    def _after(self, table: TableSchema, whole: bool, since: str | None) -> Increment:
        survey, end_ms = self._source.survey(table), _block(self._options, table).end_ms
        start = Position.model_validate_json(since) if since else survey.first_position(self._options.group)
        stretches = survey.after(start, None if end_ms is None else survey.at(end_ms))
        groups = [stretches] * bool(stretches)
        if not (whole or table.changelog or table.key):  # Otherwise a later message must come after an earlier one.
            parts = ((s, at) for s in stretches for at in range(s.start, s.end, _SPLIT_OFFSETS))
            groups = [[s._replace(start=at, end=min(at + _SPLIT_OFFSETS, s.end))] for s, at in parts]
        end = start.moved({(s.topic, s.partition): s.end for s in stretches}, survey.topic_ids)
        return Increment([_split(number, group, "") for number, group in enumerate(groups)], end.model_dump_json())


def _block(options: KafkaSourceOptions, table: TableSchema) -> TopicBlock:
    return options.blocks[Reading.model_validate_json(table.reading).place]


def _split(number: int, stretches: Sequence[Stretch], position: str) -> Split:
    size = _USUAL_MESSAGE_BYTES * sum(stretch.end - stretch.start for stretch in stretches)
    return Split(number=number, bounds=json.dumps([stretches, position]), estimated_bytes=size)
