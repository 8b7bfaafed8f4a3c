"""The options of the `Kafka` source and sink."""

import re
from typing import Annotated, Literal, Self

import regex
from pydantic import model_validator

from seaway.disks.options import Properties
from seaway.jobs.options import LowerCase, Options, SourceOptions, TextList, UpperCase, named
from seaway.jobs.schema_block import SchemaBlock

Format = Literal["json", "text", "avro", "debezium_json", "compatible_debezium_json", "canal_json", "maxwell_json"]
COMPATIBLE = "compatible_debezium_json"
DEBEZIUM = ("debezium_json", COMPATIBLE)
ENVELOPES = (*DEBEZIUM, "canal_json", "maxwell_json")  # Each message says what it does to its row.
TOPIC_NAME = re.compile(r"(?!\.\.?$)[a-zA-Z0-9._-]{1,249}")


class KafkaAccess(Options):
    servers: str = named("bootstrap.servers", min_length=1, description="`host:port`, with commas between several.")
    config: Properties = named("kafka.config", default={}, description="Client settings, by librdkafka's names.")


class MessageFormat(Options):
    format: Annotated[Format, LowerCase] = named(
        "format",
        default="json",
        description="Or `text`, `avro`, `debezium_json`, `compatible_debezium_json`, `canal_json`, `maxwell_json`.",
    )
    delimiter: str = named("field_delimiter", default=",", min_length=1, description="Between the fields of `text`.")
    registry: str = named("schema.registry.url", default="", description="Avro is then in the registry's wire format.")
    avro_nullable: bool = named(
        "avro_nullable_fields", default=False, description="Without a registry: fields are unions with null."
    )

    @model_validator(mode="after")
    def _registry_is_used(self) -> Self:
        if self.registry and self.format != "avro":
            raise ValueError("'schema.registry.url' goes with the format avro")
        return self


class KafkaSinkOptions(KafkaAccess, MessageFormat):
    topic: str = named(
        "topic", default="", description="With table placeholders, or `${column}` for the whole name from a column."
    )
    topic_prefix: str = named(
        "topic.prefix", default="", description="Without `topic`, each table goes to `<prefix>.<schema>.<table>`."
    )
    key_fields: TextList = named(
        "partition_key_fields", default=(), description="The message's key. Unset: a changing table's own key."
    )
    partition: int | None = named("partition", default=None, ge=0, description="Sends all to this partition.")
    assign_partitions: TextList = named(
        "assign_partitions", default=(), description="A message that holds the n-th text goes to partition n."
    )
    tombstones: bool = named("tombstones", default=True, description="One follows each delete of a keyed row.")
    include_schema: bool = named(
        "debezium_record_include_schema", default=True, description="For `compatible_debezium_json`."
    )
    schema_save_mode: Annotated[Literal["CREATE_SCHEMA_WHEN_NOT_EXIST", "ERROR_WHEN_SCHEMA_NOT_EXIST"], UpperCase] = (
        named(
            "schema_save_mode",
            default="CREATE_SCHEMA_WHEN_NOT_EXIST",
            description="`ERROR_WHEN_SCHEMA_NOT_EXIST` creates no topic.",
        )
    )
    partitions: int = named("topic.partitions", default=-1, description="Of a created topic. Unset: the broker's.")
    replicas: int = named("topic.replicas", default=-1, description="Of a created topic. Unset: the broker's.")
    topic_config: Properties = named("topic.config", default={}, description="Of a created topic.")
    transaction_prefix: str = named("transaction_prefix", default="seaway", description="Starts transactional ids.")
    ledger_prefix: str = named(
        "ledger_topic_prefix",
        default="_seaway.",
        pattern=r"^[a-zA-Z0-9._-]{1,200}$",
        description="Starts the name of the topic that holds the job's position.",
    )

    ignored = ("semantics", "multi_table_sink_replica")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.topic and not self.topic_prefix:
            raise ValueError("'topic' is required")
        if sum([bool(self.key_fields), self.partition is not None, bool(self.assign_partitions)]) > 1:
            raise ValueError("give only one of 'partition_key_fields', 'partition' and 'assign_partitions'")
        return self


class TopicBlock(MessageFormat):
    topics: str = named("topic", default="", description="Names with commas between them, or a pattern.")
    is_pattern: bool = named("pattern", default=False, description="`topic` is a regular expression.")
    block: SchemaBlock | None = named(
        "schema", default=None, description="The columns. Unset: those that messages declare, else `content`."
    )
    start_mode: Annotated[
        Literal["group_offsets", "earliest", "latest", "timestamp", "specific_offsets"], LowerCase
    ] = named(
        "start_mode",
        default="group_offsets",
        description="Or `earliest`, `latest`, `timestamp`, `specific_offsets`.",
    )
    start_ms: int | None = named("start_mode.timestamp", default=None, ge=0, description="Milliseconds since 1970.")
    end_ms: int | None = named("start_mode.end_timestamp", default=None, ge=0, description="Where a batch ends.")
    offsets: Properties = named("start_mode.offsets", default={}, description='Such as `{"orders-0" = 50}`.')
    on_error: Annotated[Literal["fail", "skip"], LowerCase] = named(
        "format_error_handle_way", default="fail", description="`skip` leaves out a message that cannot be read."
    )
    dead_letter_topic: str = named("dead_letter_topic", default="", description="Takes such messages instead.")
    tombstones_delete: bool = named(
        "tombstones_delete", default=False, description="In `json`, `text` and `avro`, one deletes its key's row."
    )
    timestamp_unit: Annotated[Literal["ms", "us"], LowerCase] = named(
        "debezium_timestamp_unit", default="ms", description="Of a numeric timestamp in a message without a schema."
    )
    decimals: Annotated[Literal["precise", "string"] | None, LowerCase] = named(
        "debezium_decimal_handling_mode",
        default=None,
        description="In a message without a schema. `precise` is base64.",
    )

    ignored = ("debezium_record_include_schema", "partition-discovery.interval-millis", "poll.timeout")
    unsupported = ("debezium_record_table_filter",)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.start_mode == "timestamp" and self.start_ms is None:
            raise ValueError("'start_mode.timestamp' is required")
        if self.start_mode == "specific_offsets" and not self.offsets:
            raise ValueError("'start_mode.offsets' is required")
        if not all(re.fullmatch(r".+-\d{1,9}", name) and at.isdigit() for name, at in self.offsets.items()):
            raise ValueError("""write 'start_mode.offsets' as {"topic-0" = 50}""")
        if self.is_pattern:
            try:
                regex.compile(self.topics)
            except (regex.error, RecursionError, OverflowError) as error:
                raise ValueError(f"'topic' is not a regular expression ({error})") from None
        elif bad := [name for name in self.names if not TOPIC_NAME.fullmatch(name)]:
            raise ValueError(f"{bad[0][:80]!r} is not a topic's name; for a regular expression, set 'pattern'")
        if self.tombstones_delete and not (self.block and self.block.primary_key):
            raise ValueError("'tombstones_delete' needs a 'schema' with a 'primaryKey'")
        return self

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name.strip() for name in self.topics.split(",") if name.strip()))

    @property
    def declares_columns(self) -> bool:
        return bool(self.block and (self.block.fields or self.block.columns))


class KafkaSourceOptions(KafkaAccess, TopicBlock, SourceOptions):
    table_list: tuple[TopicBlock, ...] = named(
        "table_list", "tables_configs", default=(), description="One block of the options above for each table."
    )
    group: str = named("consumer.group", default="SeaTunnel-Consumer-Group", description="For `group_offsets`.")
    commits: bool = named("commit_on_checkpoint", default=True, description="Tells the group what the sink has.")

    ignored, unsupported = TopicBlock.ignored, TopicBlock.unsupported

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not all(block.names for block in self.blocks):
            raise ValueError("'topic' is required")
        return self

    @property
    def blocks(self) -> tuple[TopicBlock, ...]:
        return self.table_list or (self,)
