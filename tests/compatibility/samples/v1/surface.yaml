DELETE /api/v1/jobs/{job}:
  path job: required
  query force: optional
  status 200: Accepted
GET /api/v1/caller:
  status 200: Caller
GET /api/v1/jobs:
  query search: optional
  query state: optional
  query attention: optional
  query offset: optional
  query limit: optional
  status 200: JobPage
GET /api/v1/jobs/{job}:
  path job: required
  status 200: JobStatus
GET /api/v1/jobs/{job}/events:
  path job: required
  query schema_changes: optional
  query limit: optional
  status 200: Event
GET /api/v1/jobs/{job}/view:
  path job: required
  query search: optional
  query limit: optional
  status 200: JobView
GET /api/v1/members:
  status 200: ClusterMember
GET /api/v1/overview:
  query limit: optional
  status 200: Overview
GET /api/v1/samples:
  status 200: Sample
GET /finished-jobs:
  status 200: ''
GET /finished-jobs/{state}:
  path state: required
  status 200: ''
GET /health:
  status 200: ''
GET /job-info/{job_id}:
  path job_id: required
  status 200: ''
GET /log:
  query format: optional
  status 200: ''
GET /log/{name}:
  path name: required
  query format: optional
  status 200: ''
GET /logs:
  query format: optional
  status 200: ''
GET /logs/{name}:
  path name: required
  query format: optional
  status 200: ''
GET /metrics:
  status 200: ''
GET /openmetrics:
  status 200: ''
GET /overview:
  status 200: ''
GET /pending-jobs:
  query jobId: optional
  query limit: optional
  status 200: ''
GET /ready:
  status 200: ''
GET /running-job/{job_id}:
  path job_id: required
  status 200: ''
GET /running-jobs:
  status 200: ''
GET /running-threads:
  status 200: ''
GET /system-monitoring-information:
  status 200: ''
GET /thread-dump:
  status 200: ''
'JSON returned: Accepted':
  reply: Event
  warnings: array of string
'JSON returned: Caller':
  admin: boolean
'JSON returned: Checked':
  warnings: array of string
  unchecked: array of string
  plan: array of string
'JSON returned: Checkpoint':
  number: integer
  time_ms: integer or null
'JSON returned: ClusterMember':
  service: string
  instance: string
  host: string
  owns: array of string
  slots: integer or null
  tags: object
'JSON returned: Concern':
  level: string
  cause: string
  fix: string
  job: string
  job_id: string
'JSON returned: ErrandKind':
  verify: choice
  cutover: choice
  replay: choice
'JSON returned: ErrandStatus':
  number: integer
  kind: ErrandKind
  done: boolean
  findings: array of Finding
  notes: array of string
  problem: Problem or null
'JSON returned: Event':
  type: EventType
  time_ms: integer
  command_id: string or null
  name: string
  job_id: string or null
  state: JobState or null
  message: string
  fix: string
  version: integer
  changed_table: string
'JSON returned: EventType':
  accepted: choice
  rejected: choice
  state: choice
  table: choice
  problem: choice
  note: choice
  output: choice
  deleted: choice
  expired: choice
'JSON returned: Finding':
  table: string
  rows: integer
  missing: integer
  surplus: integer
  different: integer
  repaired: integer
  undecided: integer
  examples: array of string
  problem: Problem or null
'JSON returned: JobPage':
  total: integer
  jobs: array of JobSummary
'JSON returned: JobState':
  CREATED: choice
  RUNNING: choice
  PAUSING: choice
  PAUSED: choice
  CANCELING: choice
  CANCELED: choice
  FINISHED: choice
  FAILED: choice
'JSON returned: JobStatus':
  id: string
  name: string
  state: JobState
  version: integer
  streaming: boolean
  unfinished: boolean
  submitted_ms: integer
  updated_ms: integer
  pipelines: array of PipelineStatus
  savepoint: SavepointStage or null
  env: object
'JSON returned: JobSummary':
  id: string
  name: string
  state: JobState
  savepoint: SavepointStage or null
  streaming: boolean
  unfinished: boolean
  submitted_ms: integer
  updated_ms: integer
  sources: array of string
  sinks: array of string
  tables: integer
  rows_copied: integer
  progress: number or null
  traffic: Traffic
  rates: Rates
  lag_s: number or null
  concern: Concern or null
'JSON returned: JobView':
  summary: JobSummary
  env: object
  concerns: array of Concern
  pipelines: array of PipelineView
  matching_tables: integer
  tables: array of TableView
  series: Series
'JSON returned: Lag':
  capture_s: number or null
  capture_bytes: integer or null
  apply_s: number or null
  apply_bytes: integer or null
'JSON returned: LaneKind':
  shared: choice
  own: choice
  evicted: choice
'JSON returned: Letter':
  operation: string
  key: string
  reason: string
'JSON returned: NodeStatus':
  role: string
  plugin: string
  address: string
  inputs: array of integer
'JSON returned: Overview':
  cluster: string
  version: string
  states: object
  services: object
  rates: Rates
  lag_s: number or null
  retained_bytes: integer
  cache_bytes: integer
  concern_count: integer
  concerns: array of Concern
  active: array of JobSummary
  series: Series
'JSON returned: Phase':
  waiting: choice
  copying: choice
  catching up: choice
  live: choice
  altering: choice
  stale: choice
  done: choice
  paused: choice
'JSON returned: PipelineStatus':
  id: string
  state: JobState
  starting: boolean
  source_id: string or null
  tables: array of TableStatus
  lag_ms: integer or null
  retained_bytes: integer or null
  flushed: integer
  problem: Problem or null
  waiting: string
  errand: ErrandStatus or null
  lane: LaneKind or null
  cache_warning: Problem or null
  nodes: array of NodeStatus
'JSON returned: PipelineView':
  status: PipelineStatus
  traffic: Traffic
  rates: Rates
  lag: Lag
  cache_bytes: integer or null
  checkpoints: array of Checkpoint
'JSON returned: Problem':
  cause: string
  fix: string
  bad_input: boolean
  transient: boolean
'JSON returned: Rates':
  rows_read: number
  bytes_read: number
  rows_written: number
  bytes_written: number
'JSON returned: Sample':
  service: string
  instance: string
  time_ms: integer
  values: object
  subjects: object
'JSON returned: SavepointStage':
  stopping: choice
  awaiting storage: choice
  done: choice
'JSON returned: Series':
  time_ms: array of integer
  rows_read: array of number
  rows_written: array of number
  bytes_written: array of number
  capture_lag_s: array of number
  apply_lag_s: array of number
'JSON returned: TableStatus':
  name: string
  state: Phase
  rows_copied: integer
  estimated_rows: integer
  changes: integer
  problem: Problem or null
  set_aside: integer
  replaced: integer
  traffic: Traffic
  letters: array of Letter
'JSON returned: TableView':
  status: TableStatus
  pipeline: string
  rates: Rates
  lag_s: number or null
'JSON returned: Traffic':
  rows_read: integer
  bytes_read: integer
  rows_written: integer
  bytes_written: integer
'JSON returned: Waited':
  timed_out: boolean
  status: JobStatus
'JSON sent: AmendmentForm':
  tables: array of string
  add_tables: array of string
  remove_tables: array of string
  add_sinks: array of string
  remove_sinks: array of string
  env: object
'JSON sent: Body_upload_job_submit_job_upload_post':
  config_file: required string
'JSON sent: CheckForm':
  job: required string or object
  format: string
  variables: object
  name: string
  strict: boolean
  connect: boolean
'JSON sent: ForceForm':
  force: boolean
'JSON sent: JobForm':
  job: required string or object
  format: string
  variables: object
  name: string
  strict: boolean
'JSON sent: RefreshForm':
  url: required string
  password: string
'JSON sent: RepairForm':
  repair: boolean
'JSON sent: RestoreForm':
  job: string
'JSON sent: SyncForm':
  source: required string
  target: required string
  tables: array of string
  follow: boolean
  cursor: string
  name: string
  update: boolean
  exclude: array of string
  rename: array of string
  skip_columns: array of string
  hash_columns: array of string
  where: array of string
  soft_delete: boolean
  change_columns: boolean
  column_types: array of string
  schema_changes: string
  drop_tables: boolean
  ignore_truncate: boolean
  bad_rows: string
  nul_characters: string
  invalid_dates: string
  accept_cascades: boolean
'JSON sent: TablesForm':
  tables: array of string
'JSON sent: VerifyForm':
  repair: boolean
  tables: array of string
'JSON sent: WaitForm':
  timeout_s: number
PATCH /api/v1/jobs/{job}:
  path job: required
  status 200: Accepted
  body: required
POST /api/v1/catalog/refresh:
  status 200: Accepted
  body: required
POST /api/v1/check:
  status 200: Checked
  body: required
POST /api/v1/jobs:
  status 200: Accepted
  body: required
POST /api/v1/jobs/{job}/cancel:
  path job: required
  status 200: Accepted
  body: optional
POST /api/v1/jobs/{job}/cutover:
  path job: required
  status 200: Accepted
  body: optional
POST /api/v1/jobs/{job}/pause:
  path job: required
  status 200: Accepted
POST /api/v1/jobs/{job}/replay:
  path job: required
  status 200: Accepted
  body: optional
POST /api/v1/jobs/{job}/resume:
  path job: required
  status 200: Accepted
POST /api/v1/jobs/{job}/resync:
  path job: required
  status 200: Accepted
  body: optional
POST /api/v1/jobs/{job}/savepoint:
  path job: required
  status 200: Accepted
POST /api/v1/jobs/{job}/verify:
  path job: required
  status 200: Accepted
  body: optional
POST /api/v1/jobs/{job}/wait:
  path job: required
  status 200: Waited
  body: optional
POST /api/v1/restore:
  status 200: Accepted
  body: required
POST /api/v1/sync:
  status 200: Accepted
  body: required
POST /encrypt-config:
  status 200: ''
  body: optional
POST /stop-job:
  status 200: ''
  body: optional
POST /stop-jobs:
  status 200: ''
  body: optional
POST /submit-job:
  query format: optional
  query jobId: optional
  query jobName: optional
  query isStartWithSavePoint: optional
  status 200: ''
  body: optional
POST /submit-job/upload:
  query jobId: optional
  query jobName: optional
  query isStartWithSavePoint: optional
  status 200: ''
  body: required
POST /submit-jobs:
  status 200: ''
  body: optional
POST /update-tags:
  query worker: optional
  status 200: ''
  body: optional
PUT /api/v1/jobs/{job}:
  path job: required
  status 200: Accepted
  body: required
entry points:
  console_scripts seatunnel: ''
  console_scripts seaway: ''
  seaway.services capture: ''
  seaway.services catalog: ''
  seaway.services checkpoint: ''
  seaway.services coordinator: ''
  seaway.services gateway: ''
  seaway.services worker: ''
  seaway.sinks Assert: ''
  seaway.sinks Console: ''
  seaway.sinks HdfsFile: ''
  seaway.sinks Hive: ''
  seaway.sinks Iceberg: ''
  seaway.sinks Jdbc: ''
  seaway.sinks Kafka: ''
  seaway.sinks LocalFile: ''
  seaway.sinks S3File: ''
  seaway.sources FakeSource: ''
  seaway.sources HdfsFile: ''
  seaway.sources Hive: ''
  seaway.sources Http: ''
  seaway.sources Iceberg: ''
  seaway.sources Jdbc: ''
  seaway.sources Kafka: ''
  seaway.sources LocalFile: ''
  seaway.sources MySQL-CDC: ''
  seaway.sources Postgres-CDC: ''
  seaway.sources S3File: ''
  seaway.transforms ChangeColumns: ''
  seaway.transforms Copy: ''
  seaway.transforms DataValidator: ''
  seaway.transforms DropColumns: ''
  seaway.transforms FieldMapper: ''
  seaway.transforms FieldRename: ''
  seaway.transforms Filter: ''
  seaway.transforms FilterRowKind: ''
  seaway.transforms FilterRows: ''
  seaway.transforms HashColumns: ''
  seaway.transforms JsonPath: ''
  seaway.transforms MapTables: ''
  seaway.transforms Metadata: ''
  seaway.transforms RegexExtract: ''
  seaway.transforms Replace: ''
  seaway.transforms RowKindExtractor: ''
  seaway.transforms Split: ''
  seaway.transforms Sql: ''
  seaway.transforms TableFilter: ''
  seaway.transforms TableMerge: ''
  seaway.transforms TableRename: ''
options of Assert sink:
  rules: required
options of Assert sink > rules:
  row_rules: optional
  field_rules: optional
  catalog_table_rule: optional
  table-names: optional
  tables_configs: optional
options of Assert sink > rules > catalog_table_rule:
  primary_key_rule: optional
  constraint_key_rule: optional
  column_rule: optional
  table_identifier_rule: optional
options of Assert sink > rules > catalog_table_rule > column_rule:
  name: required
  type: optional
  column_length: optional
  nullable: optional
  default_value: optional
  comment: optional
options of Assert sink > rules > catalog_table_rule > constraint_key_rule:
  constraint_key_name: required
  constraint_key_type: required
  constraint_key_type = INDEX_KEY: choice
  constraint_key_type = UNIQUE_KEY: choice
  constraint_key_type = FOREIGN_KEY: choice
  constraint_key_type = VECTOR_INDEX_KEY: choice
  constraint_key_columns: required
options of Assert sink > rules > catalog_table_rule > constraint_key_rule > constraint_key_columns:
  constraint_key_column_name: required
  constraint_key_sort_type: default "ASC"
  constraint_key_sort_type = ASC: choice
  constraint_key_sort_type = DESC: choice
options of Assert sink > rules > catalog_table_rule > primary_key_rule:
  primary_key_name: optional
  primary_key_columns: optional
options of Assert sink > rules > catalog_table_rule > table_identifier_rule:
  table: optional
options of Assert sink > rules > field_rules:
  field_name: required
  field_type: optional
  field_value: optional
options of Assert sink > rules > field_rules > field_value:
  rule_type: optional
  rule_type = NOT_NULL: choice
  rule_type = NULL: choice
  rule_type = MIN: choice
  rule_type = MAX: choice
  rule_type = MIN_LENGTH: choice
  rule_type = MAX_LENGTH: choice
  rule_value: optional
  equals_to: optional
options of Assert sink > rules > row_rules:
  rule_type: required
  rule_type = MIN_ROW: choice
  rule_type = MAX_ROW: choice
  rule_value: required
options of Assert sink > rules > tables_configs:
  row_rules: optional
  field_rules: optional
  catalog_table_rule: optional
  table_path: required
options of Assert sink > rules > tables_configs > catalog_table_rule:
  primary_key_rule: optional
  constraint_key_rule: optional
  column_rule: optional
  table_identifier_rule: optional
options of Assert sink > rules > tables_configs > catalog_table_rule > column_rule:
  name: required
  type: optional
  column_length: optional
  nullable: optional
  default_value: optional
  comment: optional
options of Assert sink > rules > tables_configs > catalog_table_rule > constraint_key_rule:
  constraint_key_name: required
  constraint_key_type: required
  constraint_key_type = INDEX_KEY: choice
  constraint_key_type = UNIQUE_KEY: choice
  constraint_key_type = FOREIGN_KEY: choice
  constraint_key_type = VECTOR_INDEX_KEY: choice
  constraint_key_columns: required
options of Assert sink > rules > tables_configs > catalog_table_rule > constraint_key_rule > constraint_key_columns:
  constraint_key_column_name: required
  constraint_key_sort_type: default "ASC"
  constraint_key_sort_type = ASC: choice
  constraint_key_sort_type = DESC: choice
options of Assert sink > rules > tables_configs > catalog_table_rule > primary_key_rule:
  primary_key_name: optional
  primary_key_columns: optional
options of Assert sink > rules > tables_configs > catalog_table_rule > table_identifier_rule:
  table: optional
options of Assert sink > rules > tables_configs > field_rules:
  field_name: required
  field_type: optional
  field_value: optional
options of Assert sink > rules > tables_configs > field_rules > field_value:
  rule_type: optional
  rule_type = NOT_NULL: choice
  rule_type = NULL: choice
  rule_type = MIN: choice
  rule_type = MAX: choice
  rule_type = MIN_LENGTH: choice
  rule_type = MAX_LENGTH: choice
  rule_value: optional
  equals_to: optional
options of Assert sink > rules > tables_configs > row_rules:
  rule_type: required
  rule_type = MIN_ROW: choice
  rule_type = MAX_ROW: choice
  rule_value: required
options of ChangeColumns transform:
  soft_delete: optional
  operation: optional
  commit_time: optional
options of Console sink:
  log.print.data: default true
  log.print.delay.ms: default 0
options of Copy transform:
  fields: optional
  src_field: optional
  dest_field: optional
options of DataValidator transform:
  field_rules: required
  row_error_handle_way: default "FAIL"
  error_handle_way: as row_error_handle_way
  row_error_handle_way = FAIL: choice
  row_error_handle_way = SKIP: choice
  row_error_handle_way = ROUTE_TO_TABLE: choice
  row_error_handle_way.error_table: optional
  error_table: as row_error_handle_way.error_table
options of DataValidator transform > field_rules:
  rule_type: optional
  rule_type = NOT_NULL: choice
  rule_type = RANGE: choice
  rule_type = LENGTH: choice
  rule_type = REGEX: choice
  rule_type = UDF: choice
  custom_message: optional
  min_value: optional
  max_value: optional
  min_inclusive: default true
  max_inclusive: default true
  min_length: optional
  max_length: optional
  exact_length: optional
  pattern: optional
  case_sensitive: default true
  function_name: optional
  function_name = EMAIL: choice
  field_name: required
  rules: optional
options of DataValidator transform > field_rules > rules:
  rule_type: optional
  rule_type = NOT_NULL: choice
  rule_type = RANGE: choice
  rule_type = LENGTH: choice
  rule_type = REGEX: choice
  rule_type = UDF: choice
  custom_message: optional
  min_value: optional
  max_value: optional
  min_inclusive: default true
  max_inclusive: default true
  min_length: optional
  max_length: optional
  exact_length: optional
  pattern: optional
  case_sensitive: default true
  function_name: optional
  function_name = EMAIL: choice
options of DropColumns transform:
  columns: required
options of Every plug-in:
  plugin_name: required
  plugin_output: optional
  result_table_name: as plugin_output
  plugin_input: optional
  source_table_name: as plugin_input
  parallelism: optional
  plugin_path: optional
options of Every transform:
  table_match_regex: default ".*"
  table_transform: optional
options of FakeSource source:
  plugin_output: optional
  result_table_name: as plugin_output
  parallelism: default 1
  schema: optional
  row.num: default 5
  split.num: default 1
  split.read-interval: default 1
  rows: optional
  string.length: default 5
  string.template: optional
  string.fake.mode: default "range"
  string.fake.mode = range: choice
  string.fake.mode = template: choice
  bytes.length: default 5
  array.size: default 5
  map.size: default 5
  tinyint.min: default 0
  tinyint.max: default 127
  tinyint.template: optional
  tinyint.fake.mode: default "range"
  tinyint.fake.mode = range: choice
  tinyint.fake.mode = template: choice
  smallint.min: default 0
  smallint.max: default 32767
  smallint.template: optional
  smallint.fake.mode: default "range"
  smallint.fake.mode = range: choice
  smallint.fake.mode = template: choice
  int.min: default 0
  int.max: default 2147483647
  int.template: optional
  int.fake.mode: default "range"
  int.fake.mode = range: choice
  int.fake.mode = template: choice
  bigint.min: default 0
  bigint.max: default 9223372036854775807
  bigint.template: optional
  bigint.fake.mode: default "range"
  bigint.fake.mode = range: choice
  bigint.fake.mode = template: choice
  float.min: default 0
  float.max: default 3.4028235e+38
  float.template: optional
  float.fake.mode: default "range"
  float.fake.mode = range: choice
  float.fake.mode = template: choice
  double.min: default 0
  double.max: default 1.7976931348623157e+308
  double.template: optional
  double.fake.mode: default "range"
  double.fake.mode = range: choice
  double.fake.mode = template: choice
  date.year.template: optional
  date.month.template: optional
  date.day.template: optional
  time.hour.template: optional
  time.minute.template: optional
  time.second.template: optional
  vector.dimension: default 4
  binary.vector.dimension: default 8
  vector.float.min: default 0
  vector.float.max: default 3.4028235e+38
  tables_configs: optional
options of FakeSource source > rows:
  kind: default "INSERT"
  kind = INSERT: choice
  kind = UPDATE_BEFORE: choice
  kind = UPDATE_AFTER: choice
  kind = DELETE: choice
  fields: required
options of FakeSource source > tables_configs:
  schema: optional
  row.num: default 5
  split.num: default 1
  split.read-interval: default 1
  rows: optional
  string.length: default 5
  string.template: optional
  string.fake.mode: default "range"
  string.fake.mode = range: choice
  string.fake.mode = template: choice
  bytes.length: default 5
  array.size: default 5
  map.size: default 5
  tinyint.min: default 0
  tinyint.max: default 127
  tinyint.template: optional
  tinyint.fake.mode: default "range"
  tinyint.fake.mode = range: choice
  tinyint.fake.mode = template: choice
  smallint.min: default 0
  smallint.max: default 32767
  smallint.template: optional
  smallint.fake.mode: default "range"
  smallint.fake.mode = range: choice
  smallint.fake.mode = template: choice
  int.min: default 0
  int.max: default 2147483647
  int.template: optional
  int.fake.mode: default "range"
  int.fake.mode = range: choice
  int.fake.mode = template: choice
  bigint.min: default 0
  bigint.max: default 9223372036854775807
  bigint.template: optional
  bigint.fake.mode: default "range"
  bigint.fake.mode = range: choice
  bigint.fake.mode = template: choice
  float.min: default 0
  float.max: default 3.4028235e+38
  float.template: optional
  float.fake.mode: default "range"
  float.fake.mode = range: choice
  float.fake.mode = template: choice
  double.min: default 0
  double.max: default 1.7976931348623157e+308
  double.template: optional
  double.fake.mode: default "range"
  double.fake.mode = range: choice
  double.fake.mode = template: choice
  date.year.template: optional
  date.month.template: optional
  date.day.template: optional
  time.hour.template: optional
  time.minute.template: optional
  time.second.template: optional
  vector.dimension: default 4
  binary.vector.dimension: default 8
  vector.float.min: default 0
  vector.float.max: default 3.4028235e+38
options of FakeSource source > tables_configs > rows:
  kind: default "INSERT"
  kind = INSERT: choice
  kind = UPDATE_BEFORE: choice
  kind = UPDATE_AFTER: choice
  kind = DELETE: choice
  fields: required
options of FieldMapper transform:
  field_mapper: required
options of FieldRename transform:
  convert_case: optional
  convert_case = UPPER: choice
  convert_case = LOWER: choice
  prefix: optional
  suffix: optional
  replacements_with_regex: optional
  specific: optional
options of FieldRename transform > replacements_with_regex:
  replace_from: required
  replace_to: optional
  is_regex: default true
options of Filter transform:
  include_fields: optional
  fields: as include_fields
  exclude_fields: optional
options of FilterRowKind transform:
  include_kinds: optional
  exclude_kinds: optional
options of FilterRows transform:
  where: required
options of HashColumns transform:
  columns: required
  secret: required
options of HdfsFile sink:
  file_format_type: default "csv"
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: default "utf-8"
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  enable_header_write: default false
  csv_string_quote_mode: default "minimal"
  csv_string_quote_mode = minimal: choice
  csv_string_quote_mode = all: choice
  csv_string_quote_mode = none: choice
  xml_root_tag: default "RECORDS"
  xml_row_tag: default "RECORD"
  xml_use_attr_format: default false
  parquet_avro_write_timestamp_as_int96: default false
  filename_extension: optional
  path: required
  file_name_expression: optional
  filename_time_format: default "yyyy.MM.dd"
  is_enable_transaction: default true
  file_name: optional
  single_file_mode: default false
  create_empty_file_when_no_data: default false
  batch_size: default 1000000
  partition_by: optional
  partition_dir_expression: optional
  is_partition_field_write_in_file: default false
  sink_columns: optional
  schema_save_mode: default "CREATE_SCHEMA_WHEN_NOT_EXIST"
  schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST: choice
  schema_save_mode = RECREATE_SCHEMA: choice
  schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST: choice
  schema_save_mode = IGNORE: choice
  data_save_mode: default "APPEND_DATA"
  data_save_mode = APPEND_DATA: choice
  data_save_mode = DROP_DATA: choice
  data_save_mode = ERROR_WHEN_DATA_EXISTS: choice
  replace_own_files: default false
  values_as_text: default false
  hdfs_site_path: optional
  remote_user: optional
  kerberos_principal: optional
  kerberos_keytab_path: optional
  fs.defaultFS: optional
  hadoop_conf: optional
options of HdfsFile source:
  plugin_output: optional
  result_table_name: as plugin_output
  parallelism: default 1
  file_format_type: optional
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: optional
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  archive_compress_codec: optional
  archive_compress_codec = none: choice
  archive_compress_codec = zip: choice
  archive_compress_codec = tar: choice
  archive_compress_codec = tar_gz: choice
  archive_compress_codec = gz: choice
  skip_header_row_number: default 0
  csv_use_header_line: optional
  quote_char: default "\""
  null_format: optional
  decimal_comma: optional
  skip_empty_rows: optional
  xml_row_tag: optional
  xml_use_attr_format: optional
  binary_chunk_size: default 1024
  binary_complete_file_mode: default false
  path: optional
  schema: optional
  read_columns: optional
  file_filter_pattern: optional
  filename_extension: optional
  parse_partition_from_path: default true
  bad_records_path: optional
  table_name: optional
  schema_name: optional
  tables_configs: optional
  discovery_mode: default "once"
  discovery_mode = once: choice
  discovery_mode = continuous: choice
  scan_interval_ms: default 10000
  settle_ms: default 2000
  start_mode: default "earliest"
  start_mode = earliest: choice
  start_mode = latest: choice
  hdfs_site_path: optional
  remote_user: optional
  kerberos_principal: optional
  kerberos_keytab_path: optional
  fs.defaultFS: optional
  hadoop_conf: optional
options of HdfsFile source > tables_configs:
  file_format_type: optional
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: optional
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  archive_compress_codec: optional
  archive_compress_codec = none: choice
  archive_compress_codec = zip: choice
  archive_compress_codec = tar: choice
  archive_compress_codec = tar_gz: choice
  archive_compress_codec = gz: choice
  skip_header_row_number: default 0
  csv_use_header_line: optional
  quote_char: default "\""
  null_format: optional
  decimal_comma: optional
  skip_empty_rows: optional
  xml_row_tag: optional
  xml_use_attr_format: optional
  binary_chunk_size: default 1024
  binary_complete_file_mode: default false
  path: optional
  schema: optional
  read_columns: optional
  file_filter_pattern: optional
  filename_extension: optional
  parse_partition_from_path: default true
  bad_records_path: optional
  table_name: optional
  schema_name: optional
  hdfs_site_path: optional
  remote_user: optional
  kerberos_principal: optional
  kerberos_keytab_path: optional
  fs.defaultFS: optional
  hadoop_conf: optional
options of Hive sink:
  hdfs_site_path: optional
  remote_user: optional
  kerberos_principal: optional
  kerberos_keytab_path: optional
  metastore_uri: optional
  hive.hadoop.conf: optional
  table_name: required
  compress_codec: default "snappy"
  compress_codec = none: choice
  compress_codec = snappy: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = lz4: choice
  data_save_mode: default "APPEND_DATA"
  data_save_mode = APPEND_DATA: choice
options of Hive source:
  plugin_output: optional
  result_table_name: as plugin_output
  parallelism: default 1
  hdfs_site_path: optional
  remote_user: optional
  kerberos_principal: optional
  kerberos_keytab_path: optional
  metastore_uri: optional
  hive.hadoop.conf: optional
  table_name: optional
  read_partitions: optional
  read_columns: optional
  tables_configs: optional
  table_list: as tables_configs
options of Hive source > tables_configs:
  hdfs_site_path: optional
  remote_user: optional
  kerberos_principal: optional
  kerberos_keytab_path: optional
  metastore_uri: optional
  hive.hadoop.conf: optional
  table_name: optional
  read_partitions: optional
  read_columns: optional
options of Http source:
  plugin_output: optional
  result_table_name: as plugin_output
  parallelism: default 1
  url: required
  method: default "GET"
  method = GET: choice
  method = POST: choice
  headers: optional
  params: optional
  body: optional
  format: default "text"
  format = text: choice
  format = json: choice
  schema: optional
  content_field: optional
  json_field: optional
  pageing: optional
  paging: as pageing
  enable_multi_lines: default false
  poll_interval_millis: default 10000
  retry: default 3
  retry_backoff_multiplier_ms: default 100
  retry_backoff_max_ms: default 10000
  connect_timeout_ms: default 12000
  socket_timeout_ms: default 60000
options of Http source > pageing:
  page_field: default "page"
  start_page_number: default 1
  total_page_size: default 0
  batch_size: default 100
options of Iceberg sink:
  hdfs_site_path: optional
  remote_user: optional
  kerberos_principal: optional
  kerberos_keytab_path: optional
  catalog_name: default "default"
  iceberg.catalog.config: required
  hadoop.config: optional
  namespace: default "default"
  case_sensitive: default false
  table: default "${table_name}"
  iceberg.table.primary-keys: optional
  iceberg.table.partition-keys: optional
  iceberg.table.schema-evolution-enabled: default false
  iceberg.table.auto-create-props: optional
  iceberg.table.config: as iceberg.table.auto-create-props
  iceberg.table.write-props: optional
  iceberg.table.commit-branch: default "main"
  schema_save_mode: default "CREATE_SCHEMA_WHEN_NOT_EXIST"
  schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST: choice
  schema_save_mode = RECREATE_SCHEMA: choice
  schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST: choice
  schema_save_mode = IGNORE: choice
  data_save_mode: default "APPEND_DATA"
  data_save_mode = APPEND_DATA: choice
  data_save_mode = DROP_DATA: choice
  data_save_mode = ERROR_WHEN_DATA_EXISTS: choice
  column_types: optional
options of Iceberg source:
  plugin_output: optional
  result_table_name: as plugin_output
  parallelism: default 1
  table: optional
  schema: optional
  use_snapshot_id: optional
  use_snapshot_timestamp: optional
  start_snapshot_id: optional
  start_snapshot_timestamp: optional
  end_snapshot_id: optional
  stream_scan_strategy: default "FROM_LATEST_SNAPSHOT"
  stream_scan_strategy = TABLE_SCAN_THEN_INCREMENTAL: choice
  stream_scan_strategy = FROM_LATEST_SNAPSHOT: choice
  stream_scan_strategy = FROM_EARLIEST_SNAPSHOT: choice
  stream_scan_strategy = FROM_SNAPSHOT_ID: choice
  stream_scan_strategy = FROM_SNAPSHOT_TIMESTAMP: choice
  changelog: default false
  hdfs_site_path: optional
  remote_user: optional
  kerberos_principal: optional
  kerberos_keytab_path: optional
  catalog_name: default "default"
  iceberg.catalog.config: required
  hadoop.config: optional
  namespace: default "default"
  case_sensitive: default false
  table_list: optional
  increment.scan-interval: default 2000
options of Iceberg source > table_list:
  table: optional
  schema: optional
  use_snapshot_id: optional
  use_snapshot_timestamp: optional
  start_snapshot_id: optional
  start_snapshot_timestamp: optional
  end_snapshot_id: optional
  stream_scan_strategy: default "FROM_LATEST_SNAPSHOT"
  stream_scan_strategy = TABLE_SCAN_THEN_INCREMENTAL: choice
  stream_scan_strategy = FROM_LATEST_SNAPSHOT: choice
  stream_scan_strategy = FROM_EARLIEST_SNAPSHOT: choice
  stream_scan_strategy = FROM_SNAPSHOT_ID: choice
  stream_scan_strategy = FROM_SNAPSHOT_TIMESTAMP: choice
  changelog: default false
options of Jdbc sink, MySQL:
  url: required
  base-url: as url
  user: optional
  username: as user
  password: optional
  properties: optional
  query: optional
  generate_sink_sql: default false
  database: optional
  table: optional
  tablePrefix: optional
  catalog.tablePrefix: as tablePrefix
  tableSuffix: optional
  catalog.tableSuffix: as tableSuffix
  primary_keys: optional
  enable_upsert: default true
  support_upsert_by_insert_only: default false
  field_ide: default "ORIGINAL"
  field_ide = ORIGINAL: choice
  field_ide = UPPERCASE: choice
  field_ide = LOWERCASE: choice
  create_index: default true
  schema_save_mode: default "CREATE_SCHEMA_WHEN_NOT_EXIST"
  schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST: choice
  schema_save_mode = RECREATE_SCHEMA: choice
  schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST: choice
  schema_save_mode = IGNORE: choice
  data_save_mode: optional
  data_save_mode = APPEND_DATA: choice
  data_save_mode = DROP_DATA: choice
  data_save_mode = ERROR_WHEN_DATA_EXISTS: choice
  data_save_mode = CUSTOM_PROCESSING: choice
  custom_sql: optional
  column_types: optional
options of Jdbc sink, PostgreSQL:
  url: required
  base-url: as url
  user: optional
  username: as user
  password: optional
  properties: optional
  query: optional
  generate_sink_sql: default false
  database: optional
  table: optional
  tablePrefix: optional
  catalog.tablePrefix: as tablePrefix
  tableSuffix: optional
  catalog.tableSuffix: as tableSuffix
  primary_keys: optional
  enable_upsert: default true
  support_upsert_by_insert_only: default false
  field_ide: default "ORIGINAL"
  field_ide = ORIGINAL: choice
  field_ide = UPPERCASE: choice
  field_ide = LOWERCASE: choice
  create_index: default true
  schema_save_mode: default "CREATE_SCHEMA_WHEN_NOT_EXIST"
  schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST: choice
  schema_save_mode = RECREATE_SCHEMA: choice
  schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST: choice
  schema_save_mode = IGNORE: choice
  data_save_mode: optional
  data_save_mode = APPEND_DATA: choice
  data_save_mode = DROP_DATA: choice
  data_save_mode = ERROR_WHEN_DATA_EXISTS: choice
  data_save_mode = CUSTOM_PROCESSING: choice
  custom_sql: optional
  column_types: optional
  schema: optional
  catalog.schema: as schema
  invalid_dates: default "null"
  invalid_dates = null: choice
  invalid_dates = error: choice
  nul_characters: default "error"
  nul_characters = error: choice
  nul_characters = replace: choice
  nul_characters = strip: choice
options of Jdbc sink, other databases:
  url: required
  base-url: as url
  driver: optional
  user: optional
  username: as user
  password: optional
  properties: optional
  jars: optional
  query: optional
  database: optional
  schema: optional
  table: optional
  tablePrefix: optional
  catalog.tablePrefix: as tablePrefix
  tableSuffix: optional
  catalog.tableSuffix: as tableSuffix
  primary_keys: optional
  enable_upsert: default true
  support_upsert_by_insert_only: default false
  field_ide: optional
  field_ide = ORIGINAL: choice
  field_ide = UPPERCASE: choice
  field_ide = LOWERCASE: choice
  schema_save_mode: default "CREATE_SCHEMA_WHEN_NOT_EXIST"
  schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST: choice
  schema_save_mode = RECREATE_SCHEMA: choice
  schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST: choice
  schema_save_mode = IGNORE: choice
  data_save_mode: default "APPEND_DATA"
  data_save_mode = APPEND_DATA: choice
  data_save_mode = DROP_DATA: choice
  data_save_mode = ERROR_WHEN_DATA_EXISTS: choice
  data_save_mode = CUSTOM_PROCESSING: choice
  custom_sql: optional
  create_index: default true
options of Jdbc source, MySQL:
  table_path: optional
  use_regex: default false
  query: optional
  partition_column: optional
  partition_lower_bound: optional
  partition_upper_bound: optional
  url: required
  base-url: as url
  user: optional
  username: as user
  password: optional
  properties: optional
  table_list: optional
  where_condition: optional
  split.size: optional
options of Jdbc source, MySQL > table_list:
  table_path: optional
  use_regex: default false
  query: optional
  partition_column: optional
  partition_lower_bound: optional
  partition_upper_bound: optional
options of Jdbc source, PostgreSQL:
  table_path: optional
  use_regex: default false
  query: optional
  partition_column: optional
  partition_num: default 10
  partition_lower_bound: optional
  partition_upper_bound: optional
  cursor_column: optional
  url: required
  base-url: as url
  user: optional
  username: as user
  password: optional
  properties: optional
  table_list: optional
  where_condition: optional
  split.size: optional
options of Jdbc source, PostgreSQL > table_list:
  table_path: optional
  use_regex: default false
  query: optional
  partition_column: optional
  partition_num: default 10
  partition_lower_bound: optional
  partition_upper_bound: optional
  cursor_column: optional
options of Jdbc source, other databases:
  table_path: optional
  query: optional
  use_regex: default false
  partition_column: optional
  partition_num: optional
  partition_lower_bound: optional
  partition_upper_bound: optional
  cursor_column: optional
  cursor_overlap: optional
  url: required
  base-url: as url
  driver: optional
  user: optional
  username: as user
  password: optional
  properties: optional
  jars: optional
  table_list: optional
  where_condition: optional
  fetch_size: default 0
  split.size: default 250000
options of Jdbc source, other databases > table_list:
  table_path: optional
  query: optional
  use_regex: default false
  partition_column: optional
  partition_num: optional
  partition_lower_bound: optional
  partition_upper_bound: optional
  cursor_column: optional
  cursor_overlap: optional
options of JsonPath transform:
  columns: required
  row_error_handle_way: default "FAIL"
  row_error_handle_way = FAIL: choice
  row_error_handle_way = SKIP: choice
options of JsonPath transform > columns:
  src_field: required
  path: required
  dest_field: required
  dest_type: optional
  column_error_handle_way: optional
  column_error_handle_way = FAIL: choice
  column_error_handle_way = SKIP: choice
  column_error_handle_way = SKIP_ROW: choice
options of Kafka sink:
  format: default "json"
  format = json: choice
  format = text: choice
  format = avro: choice
  format = debezium_json: choice
  format = compatible_debezium_json: choice
  format = canal_json: choice
  format = maxwell_json: choice
  field_delimiter: default ","
  schema.registry.url: optional
  avro_nullable_fields: default false
  bootstrap.servers: required
  kafka.config: optional
  topic: optional
  topic.prefix: optional
  partition_key_fields: optional
  partition: optional
  assign_partitions: optional
  tombstones: default true
  debezium_record_include_schema: default true
  schema_save_mode: default "CREATE_SCHEMA_WHEN_NOT_EXIST"
  schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST: choice
  schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST: choice
  topic.partitions: default -1
  topic.replicas: default -1
  topic.config: optional
  transaction_prefix: default "seaway"
  ledger_topic_prefix: default "_seaway."
options of Kafka source:
  plugin_output: optional
  result_table_name: as plugin_output
  parallelism: default 1
  format: default "json"
  format = json: choice
  format = text: choice
  format = avro: choice
  format = debezium_json: choice
  format = compatible_debezium_json: choice
  format = canal_json: choice
  format = maxwell_json: choice
  field_delimiter: default ","
  schema.registry.url: optional
  avro_nullable_fields: default false
  topic: optional
  pattern: default false
  schema: optional
  start_mode: default "group_offsets"
  start_mode = group_offsets: choice
  start_mode = earliest: choice
  start_mode = latest: choice
  start_mode = timestamp: choice
  start_mode = specific_offsets: choice
  start_mode.timestamp: optional
  start_mode.end_timestamp: optional
  start_mode.offsets: optional
  format_error_handle_way: default "fail"
  format_error_handle_way = fail: choice
  format_error_handle_way = skip: choice
  dead_letter_topic: optional
  tombstones_delete: default false
  debezium_timestamp_unit: default "ms"
  debezium_timestamp_unit = ms: choice
  debezium_timestamp_unit = us: choice
  debezium_decimal_handling_mode: optional
  debezium_decimal_handling_mode = precise: choice
  debezium_decimal_handling_mode = string: choice
  bootstrap.servers: required
  kafka.config: optional
  table_list: optional
  tables_configs: as table_list
  consumer.group: default "SeaTunnel-Consumer-Group"
  commit_on_checkpoint: default true
options of Kafka source > table_list:
  format: default "json"
  format = json: choice
  format = text: choice
  format = avro: choice
  format = debezium_json: choice
  format = compatible_debezium_json: choice
  format = canal_json: choice
  format = maxwell_json: choice
  field_delimiter: default ","
  schema.registry.url: optional
  avro_nullable_fields: default false
  topic: optional
  pattern: default false
  schema: optional
  start_mode: default "group_offsets"
  start_mode = group_offsets: choice
  start_mode = earliest: choice
  start_mode = latest: choice
  start_mode = timestamp: choice
  start_mode = specific_offsets: choice
  start_mode.timestamp: optional
  start_mode.end_timestamp: optional
  start_mode.offsets: optional
  format_error_handle_way: default "fail"
  format_error_handle_way = fail: choice
  format_error_handle_way = skip: choice
  dead_letter_topic: optional
  tombstones_delete: default false
  debezium_timestamp_unit: default "ms"
  debezium_timestamp_unit = ms: choice
  debezium_timestamp_unit = us: choice
  debezium_decimal_handling_mode: optional
  debezium_decimal_handling_mode = precise: choice
  debezium_decimal_handling_mode = string: choice
options of LocalFile sink:
  file_format_type: default "csv"
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: default "utf-8"
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  enable_header_write: default false
  csv_string_quote_mode: default "minimal"
  csv_string_quote_mode = minimal: choice
  csv_string_quote_mode = all: choice
  csv_string_quote_mode = none: choice
  xml_root_tag: default "RECORDS"
  xml_row_tag: default "RECORD"
  xml_use_attr_format: default false
  parquet_avro_write_timestamp_as_int96: default false
  filename_extension: optional
  path: required
  file_name_expression: optional
  filename_time_format: default "yyyy.MM.dd"
  is_enable_transaction: default true
  file_name: optional
  single_file_mode: default false
  create_empty_file_when_no_data: default false
  batch_size: default 1000000
  partition_by: optional
  partition_dir_expression: optional
  is_partition_field_write_in_file: default false
  sink_columns: optional
  schema_save_mode: default "CREATE_SCHEMA_WHEN_NOT_EXIST"
  schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST: choice
  schema_save_mode = RECREATE_SCHEMA: choice
  schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST: choice
  schema_save_mode = IGNORE: choice
  data_save_mode: default "APPEND_DATA"
  data_save_mode = APPEND_DATA: choice
  data_save_mode = DROP_DATA: choice
  data_save_mode = ERROR_WHEN_DATA_EXISTS: choice
  replace_own_files: default false
  values_as_text: default false
options of LocalFile source:
  plugin_output: optional
  result_table_name: as plugin_output
  parallelism: default 1
  file_format_type: optional
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: optional
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  archive_compress_codec: optional
  archive_compress_codec = none: choice
  archive_compress_codec = zip: choice
  archive_compress_codec = tar: choice
  archive_compress_codec = tar_gz: choice
  archive_compress_codec = gz: choice
  skip_header_row_number: default 0
  csv_use_header_line: optional
  quote_char: default "\""
  null_format: optional
  decimal_comma: optional
  skip_empty_rows: optional
  xml_row_tag: optional
  xml_use_attr_format: optional
  binary_chunk_size: default 1024
  binary_complete_file_mode: default false
  path: optional
  schema: optional
  read_columns: optional
  file_filter_pattern: optional
  filename_extension: optional
  parse_partition_from_path: default true
  bad_records_path: optional
  table_name: optional
  schema_name: optional
  tables_configs: optional
  discovery_mode: default "once"
  discovery_mode = once: choice
  discovery_mode = continuous: choice
  scan_interval_ms: default 10000
  settle_ms: default 2000
  start_mode: default "earliest"
  start_mode = earliest: choice
  start_mode = latest: choice
options of LocalFile source > tables_configs:
  file_format_type: optional
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: optional
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  archive_compress_codec: optional
  archive_compress_codec = none: choice
  archive_compress_codec = zip: choice
  archive_compress_codec = tar: choice
  archive_compress_codec = tar_gz: choice
  archive_compress_codec = gz: choice
  skip_header_row_number: default 0
  csv_use_header_line: optional
  quote_char: default "\""
  null_format: optional
  decimal_comma: optional
  skip_empty_rows: optional
  xml_row_tag: optional
  xml_use_attr_format: optional
  binary_chunk_size: default 1024
  binary_complete_file_mode: default false
  path: optional
  schema: optional
  read_columns: optional
  file_filter_pattern: optional
  filename_extension: optional
  parse_partition_from_path: default true
  bad_records_path: optional
  table_name: optional
  schema_name: optional
options of MapTables transform:
  exclude: optional
  rename: optional
options of Metadata transform:
  metadata_fields: required
options of MySQL-CDC source:
  url: required
  base-url: as url
  user: optional
  username: as user
  password: optional
  properties: optional
  schema-changes.enabled: default false
  debezium.include.schema.changes: as schema-changes.enabled
  table-names: optional
  table-pattern: optional
  exclude-tables: optional
  snapshot.split.size: optional
  table-names-config: optional
  format: default "default"
  format = default: choice
  database-names: optional
  database-pattern: optional
  server-id: optional
  startup.mode: default "initial"
  startup.mode = initial: choice
  startup.mode = earliest: choice
  startup.mode = latest: choice
  startup.mode = specific: choice
  startup.specific-offset.file: optional
  startup.specific-offset.pos: optional
  stop.mode: default "never"
  stop.mode = never: choice
  stop.mode = latest: choice
  stop.mode = specific: choice
  stop.specific-offset.file: optional
  stop.specific-offset.pos: optional
  foreign-key-cascades: default "refuse"
  foreign-key-cascades = refuse: choice
  foreign-key-cascades = accept: choice
options of MySQL-CDC source > table-names-config:
  table: required
  primaryKeys: optional
options of Postgres-CDC source:
  url: required
  base-url: as url
  user: optional
  username: as user
  password: optional
  properties: optional
  schema-changes.enabled: default false
  debezium.include.schema.changes: as schema-changes.enabled
  table-names: optional
  table-pattern: optional
  exclude-tables: optional
  snapshot.split.size: optional
  table-names-config: optional
  format: default "default"
  format = default: choice
  schema-names: optional
  schema-name: as schema-names
  database-names: optional
  startup.mode: default "initial"
  startup.mode = initial: choice
  startup.mode = earliest: choice
  startup.mode = latest: choice
  stop.mode: default "never"
  stop.mode = never: choice
  schema-changes.event-trigger: default true
options of Postgres-CDC source > table-names-config:
  table: required
  primaryKeys: optional
options of RegexExtract transform:
  source_field: required
  regex_pattern: required
  output_fields: required
  default_values: optional
options of Replace transform:
  replace_field: required
  pattern: required
  replacement: required
  is_regex: default false
  replace_first: default false
options of RowKindExtractor transform:
  custom_field_name: default "row_kind"
  transform_type: default "SHORT"
  transform_type = SHORT: choice
  transform_type = FULL: choice
options of S3File sink:
  file_format_type: default "csv"
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: default "utf-8"
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  enable_header_write: default false
  csv_string_quote_mode: default "minimal"
  csv_string_quote_mode = minimal: choice
  csv_string_quote_mode = all: choice
  csv_string_quote_mode = none: choice
  xml_root_tag: default "RECORDS"
  xml_row_tag: default "RECORD"
  xml_use_attr_format: default false
  parquet_avro_write_timestamp_as_int96: default false
  filename_extension: optional
  path: required
  file_name_expression: optional
  filename_time_format: default "yyyy.MM.dd"
  is_enable_transaction: default true
  file_name: optional
  single_file_mode: default false
  create_empty_file_when_no_data: default false
  batch_size: default 1000000
  partition_by: optional
  partition_dir_expression: optional
  is_partition_field_write_in_file: default false
  sink_columns: optional
  schema_save_mode: default "CREATE_SCHEMA_WHEN_NOT_EXIST"
  schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST: choice
  schema_save_mode = RECREATE_SCHEMA: choice
  schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST: choice
  schema_save_mode = IGNORE: choice
  data_save_mode: default "APPEND_DATA"
  data_save_mode = APPEND_DATA: choice
  data_save_mode = DROP_DATA: choice
  data_save_mode = ERROR_WHEN_DATA_EXISTS: choice
  replace_own_files: default false
  values_as_text: default false
  bucket: optional
  fs.s3a.endpoint: optional
  access_key: optional
  secret_key: optional
  hadoop_s3_properties: optional
options of S3File source:
  plugin_output: optional
  result_table_name: as plugin_output
  parallelism: default 1
  file_format_type: optional
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: optional
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  archive_compress_codec: optional
  archive_compress_codec = none: choice
  archive_compress_codec = zip: choice
  archive_compress_codec = tar: choice
  archive_compress_codec = tar_gz: choice
  archive_compress_codec = gz: choice
  skip_header_row_number: default 0
  csv_use_header_line: optional
  quote_char: default "\""
  null_format: optional
  decimal_comma: optional
  skip_empty_rows: optional
  xml_row_tag: optional
  xml_use_attr_format: optional
  binary_chunk_size: default 1024
  binary_complete_file_mode: default false
  path: optional
  schema: optional
  read_columns: optional
  file_filter_pattern: optional
  filename_extension: optional
  parse_partition_from_path: default true
  bad_records_path: optional
  table_name: optional
  schema_name: optional
  tables_configs: optional
  discovery_mode: default "once"
  discovery_mode = once: choice
  discovery_mode = continuous: choice
  scan_interval_ms: default 10000
  settle_ms: default 2000
  start_mode: default "earliest"
  start_mode = earliest: choice
  start_mode = latest: choice
  bucket: optional
  fs.s3a.endpoint: optional
  access_key: optional
  secret_key: optional
  hadoop_s3_properties: optional
options of S3File source > tables_configs:
  file_format_type: optional
  file_format_type = text: choice
  file_format_type = csv: choice
  file_format_type = json: choice
  file_format_type = parquet: choice
  file_format_type = orc: choice
  file_format_type = excel: choice
  file_format_type = xml: choice
  file_format_type = binary: choice
  field_delimiter: optional
  delimiter: as field_delimiter
  row_delimiter: default "\n"
  date_format: optional
  datetime_format: optional
  time_format: optional
  sheet_name: optional
  csv_escape_formulas: default true
  encoding: optional
  compress_codec: optional
  compress_codec = none: choice
  compress_codec = gzip: choice
  compress_codec = zstd: choice
  compress_codec = bz2: choice
  compress_codec = lz4: choice
  compress_codec = lzo: choice
  compress_codec = snappy: choice
  compress_codec = brotli: choice
  compress_codec = zlib: choice
  archive_compress_codec: optional
  archive_compress_codec = none: choice
  archive_compress_codec = zip: choice
  archive_compress_codec = tar: choice
  archive_compress_codec = tar_gz: choice
  archive_compress_codec = gz: choice
  skip_header_row_number: default 0
  csv_use_header_line: optional
  quote_char: default "\""
  null_format: optional
  decimal_comma: optional
  skip_empty_rows: optional
  xml_row_tag: optional
  xml_use_attr_format: optional
  binary_chunk_size: default 1024
  binary_complete_file_mode: default false
  path: optional
  schema: optional
  read_columns: optional
  file_filter_pattern: optional
  filename_extension: optional
  parse_partition_from_path: default true
  bad_records_path: optional
  table_name: optional
  schema_name: optional
  bucket: optional
  fs.s3a.endpoint: optional
  access_key: optional
  secret_key: optional
  hadoop_s3_properties: optional
options of Split transform:
  split_field: required
  separator: required
  output_fields: required
options of Sql transform:
  query: required
  engine: default "ZETA"
  engine = ZETA: choice
  engine = INTERNAL: choice
options of TableFilter transform:
  database_pattern: optional
  schema_pattern: optional
  table_pattern: optional
  pattern_mode: default "INCLUDE"
  pattern_mode = INCLUDE: choice
  pattern_mode = EXCLUDE: choice
options of TableMerge transform:
  table: required
  database: optional
  schema: optional
options of TableRename transform:
  convert_case: optional
  convert_case = UPPER: choice
  convert_case = LOWER: choice
  prefix: optional
  suffix: optional
  replacements_with_regex: optional
options of TableRename transform > replacements_with_regex:
  replace_from: required
  replace_to: optional
  is_regex: default true
options of env:
  job.name: optional
  job.id: optional
  job.restored: default false
  job.mode: default "BATCH"
  job.mode = BATCH: choice
  job.mode = STREAMING: choice
  parallelism: optional
  checkpoint.interval: optional
  checkpoint.timeout: optional
  checkpoint.max-retained: optional
  read_limit.rows_per_second: default 0
  read_limit.bytes_per_second: default 0
  tag_filter: optional
  job.retry.times: optional
  job.retry.interval.seconds: default 3
  schema-changes.policy: optional
  schema-changes.policy = evolve: choice
  schema-changes.policy = add_only: choice
  schema-changes.policy = pause: choice
  schema-changes.drop-tables: default false
  schema-changes.ignore-truncate: default false
  bad-rows: default "pause"
  bad-rows = pause: choice
  bad-rows = set_aside: choice
  jars: optional
  plugin_path: optional
  job.folder: optional
options of schema:
  table: optional
  schema_first: default false
  comment: optional
  fields: optional
  columns: optional
  primaryKey: optional
  constraintKeys: optional
options of schema > columns:
  name: required
  type: required
  nullable: default true
  columnLength: default 0
  columnScale: default 0
  defaultValue: optional
  comment: optional
options of schema > constraintKeys:
  constraintName: required
  constraintType: required
  constraintType = INDEX_KEY: choice
  constraintType = UNIQUE_KEY: choice
  constraintType = FOREIGN_KEY: choice
  constraintType = VECTOR_INDEX_KEY: choice
  constraintColumns: required
options of schema > constraintKeys > constraintColumns:
  columnName: required
  sortType: default "ASC"
  sortType = ASC: choice
  sortType = DESC: choice
options of schema > primaryKey:
  name: optional
  columnNames: required
routes:
  GET /api/v1/openapi.json: ''
  HEAD /api/v1/openapi.json: ''
  GET /api/v1/caller: ''
  GET /api/v1/overview: ''
  GET /api/v1/jobs: ''
  GET /api/v1/jobs/{job}: ''
  GET /api/v1/jobs/{job}/view: ''
  GET /api/v1/jobs/{job}/events: ''
  GET /api/v1/members: ''
  GET /api/v1/samples: ''
  POST /api/v1/check: ''
  POST /api/v1/jobs: ''
  POST /api/v1/sync: ''
  PUT /api/v1/jobs/{job}: ''
  PATCH /api/v1/jobs/{job}: ''
  DELETE /api/v1/jobs/{job}: ''
  POST /api/v1/jobs/{job}/pause: ''
  POST /api/v1/jobs/{job}/resume: ''
  POST /api/v1/jobs/{job}/savepoint: ''
  POST /api/v1/jobs/{job}/cancel: ''
  POST /api/v1/jobs/{job}/resync: ''
  POST /api/v1/jobs/{job}/verify: ''
  POST /api/v1/jobs/{job}/cutover: ''
  POST /api/v1/jobs/{job}/replay: ''
  POST /api/v1/jobs/{job}/wait: ''
  POST /api/v1/restore: ''
  POST /api/v1/catalog/refresh: ''
  POST /submit-job: ''
  POST /submit-job/upload: ''
  POST /submit-jobs: ''
  POST /stop-job: ''
  POST /stop-jobs: ''
  GET /running-job/{job_id}: ''
  GET /job-info/{job_id}: ''
  GET /running-jobs: ''
  GET /finished-jobs: ''
  GET /finished-jobs/{state}: ''
  POST /encrypt-config: ''
  POST /hazelcast/rest/maps/submit-job: ''
  POST /hazelcast/rest/maps/submit-job/upload: ''
  POST /hazelcast/rest/maps/submit-jobs: ''
  POST /hazelcast/rest/maps/stop-job: ''
  POST /hazelcast/rest/maps/stop-jobs: ''
  GET /hazelcast/rest/maps/running-job/{job_id}: ''
  GET /hazelcast/rest/maps/job-info/{job_id}: ''
  GET /hazelcast/rest/maps/running-jobs: ''
  GET /hazelcast/rest/maps/finished-jobs: ''
  GET /hazelcast/rest/maps/finished-jobs/{state}: ''
  POST /hazelcast/rest/maps/encrypt-config: ''
  GET /overview: ''
  GET /pending-jobs: ''
  GET /system-monitoring-information: ''
  POST /update-tags: ''
  GET /log: ''
  GET /logs: ''
  GET /log/{name}: ''
  GET /logs/{name}: ''
  GET /thread-dump: ''
  GET /running-threads: ''
  GET /hazelcast/rest/maps/overview: ''
  GET /hazelcast/rest/maps/pending-jobs: ''
  GET /hazelcast/rest/maps/system-monitoring-information: ''
  POST /hazelcast/rest/maps/update-tags: ''
  GET /hazelcast/rest/maps/log: ''
  GET /hazelcast/rest/maps/logs: ''
  GET /hazelcast/rest/maps/log/{name}: ''
  GET /hazelcast/rest/maps/logs/{name}: ''
  GET /hazelcast/rest/maps/thread-dump: ''
  GET /hazelcast/rest/maps/running-threads: ''
  GET /metrics: ''
  GET /openmetrics: ''
  GET /health: ''
  GET /ready: ''
  GET /hazelcast/rest/instance/metrics: ''
  GET /hazelcast/rest/instance/openmetrics: ''
  GET /hazelcast/rest/instance/health: ''
  GET /hazelcast/rest/instance/ready: ''
  GET /: ''
  HEAD /: ''
seatunnel:
  -h: flag
  --help: flag
  -c: optional
  --config: optional
  -m: optional
  --master: optional
  -e: optional
  --deploy-mode: optional
  -m cluster: choice
  -m local: choice
  -m client: choice
  -m run: choice
  -i: optional
  --variable: optional
  -n: optional
  --name: optional
  --async: flag
  -cj: default "true"
  --close-job: default "true"
  -cj true: choice
  -cj false: choice
  --set-job-id: optional
  -s: optional
  --savepoint: optional
  -r: optional
  --restore: optional
  -can: optional
  --cancel-job: optional
  --cancel: optional
  -l: flag
  --list: flag
  -j: optional
  --job-id: optional
  --metrics: optional
  --get_running_job_metrics: flag
  -cn: optional
  --cluster: optional
  --check: flag
  --encrypt: flag
  --decrypt: flag
seaway: {}
seaway cancel:
  argument 1: required
  --force: flag
seaway catalog: {}
seaway catalog refresh:
  argument 1: required
seaway check:
  argument 1: required
  more of argument 1: optional
  -i: optional
  --variable: optional
  --strict: flag
  --connect: flag
seaway cluster:
  --json: flag
seaway cutover:
  argument 1: required
  --repair: flag
seaway delete:
  argument 1: required
  --force: flag
seaway demo:
  --seconds: default 20
seaway down: {}
seaway explain:
  argument 1: required
  -i: optional
  --variable: optional
  --connect: flag
seaway jobs:
  --json: flag
seaway logs:
  argument 1: required
  --follow: flag
seaway metrics:
  --json: flag
seaway pause:
  argument 1: required
seaway replay:
  argument 1: required
  --tables: optional
seaway restore:
  argument 1: optional
  argument 2: optional
  -i: optional
  --variable: optional
seaway resume:
  argument 1: required
seaway resync:
  argument 1: required
  --tables: optional
seaway run:
  argument 1: required
  -i: optional
  --variable: optional
  --name: optional
  -n: optional
  --detach: flag
  --strict: flag
seaway savepoint:
  argument 1: required
seaway service:
  argument 1: required
seaway status:
  argument 1: required
  --json: flag
seaway submit:
  argument 1: required
  more of argument 1: optional
  -i: optional
  --variable: optional
  --strict: flag
seaway sync:
  argument 1: required
  argument 2: required
  --tables: optional
  --follow: flag
  --cursor: optional
  --name: optional
  --detach: flag
  --verify: flag
  --update: flag
  --exclude: optional
  --rename: optional
  --skip-columns: optional
  --hash-columns: optional
  --where: optional
  --soft-delete: flag
  --change-columns: flag
  --type: optional
  --schema-changes: optional
  --drop-tables: flag
  --ignore-truncate: flag
  --bad-rows: optional
  --nul-characters: optional
  --invalid-dates: optional
  --accept-cascades: flag
seaway top:
  --once: flag
seaway up: {}
seaway update:
  argument 1: required
  argument 2: optional
  -i: optional
  --variable: optional
  --add-tables: optional
  --remove-tables: optional
  --tables: optional
  --add-sink: optional
  --remove-sink: optional
  --set: optional
seaway verify:
  argument 1: required
  --tables: optional
  --repair: flag
  --json: flag
seaway wait:
  argument 1: required
  more of argument 1: optional
  --timeout: optional
seaway.changes.batch.ChangeBatch:
  ops: ''
  commits: ''
  ordinals: ''
  transactions: ''
  commit_times_us: ''
  before: ''
  after: ''
  unchanged: ''
  whole_old_rows: ''
  size_bytes: ''
seaway.changes.batch.ChangeBatch():
  1 ops: required
  2 commits: required
  3 ordinals: required
  4 transactions: required
  5 commit_times_us: required
  6 before: required
  7 after: required
  8 unchanged: required
  9 whole_old_rows: default true
seaway.changes.batch.ChangeBatch.key_changes:
  1 key: required
seaway.changes.batch.ChangeBatch.partial: {}
seaway.changes.batch.ChangeBatch.rows:
  1 rows: required
seaway.changes.batch.Op:
  INSERT: '0'
  UPDATE: '1'
  DELETE: '2'
  TRUNCATE: '3'
seaway.client.Client: {}
seaway.client.Client():
  1 settings: optional
  2 timeout_s: default 60
seaway.client.Client.amend:
  1 job: required
  2 amendment: required
seaway.client.Client.cancel:
  1 job: required
  2 force: default false
seaway.client.Client.cutover:
  1 job: required
  2 repair: default false
seaway.client.Client.delete:
  1 job: required
  2 force: default false
seaway.client.Client.delete_all:
  1 names: required
seaway.client.Client.events:
  1 name: required
  2 follow: default false
seaway.client.Client.jobs: {}
seaway.client.Client.members: {}
seaway.client.Client.metrics: {}
seaway.client.Client.pause:
  1 job: required
seaway.client.Client.refresh_catalog:
  1 url: required
  2 password: optional
seaway.client.Client.replay:
  1 job: required
  2 tables: optional
seaway.client.Client.restore:
  1 job: optional
seaway.client.Client.resume:
  1 job: required
seaway.client.Client.resync:
  1 job: required
  2 tables: optional
seaway.client.Client.savepoint:
  1 job: required
seaway.client.Client.status:
  1 job: required
seaway.client.Client.statuses:
  1 jobs: required
seaway.client.Client.submit:
  1 job: required
  2 name: optional
seaway.client.Client.submit_all:
  1 jobs: required
seaway.client.Client.update:
  1 name: required
  2 job: required
seaway.client.Client.verify:
  1 job: required
  2 tables: optional
  3 repair: default false
seaway.client.Client.wait:
  1 job: required
  2 timeout_s: optional
seaway.client.Client.wait_all:
  1 jobs: required
  2 timeout_s: optional
seaway.client.Client.watch:
  1 reply: required
  2 timeout_s: optional
seaway.connectors.feeds.FeedSource:
  is a Source: required
  poll_interval_s: required
  first_position: required (table, anew)
  portion_after: required (table, position)
seaway.connectors.feeds.Portion:
  splits: ''
  position: ''
  has_more: ''
  change: ''
seaway.connectors.feeds.Portion():
  1 splits: required
  2 position: required
  3 has_more: default false
  4 change: optional
seaway.connectors.plain.PlainSink:
  dialect: ''
  takes_text: ''
  write: required (table, batches, part)
  destination: (table)
  key_for: (table)
  check: (writer, tables, origins)
  prepare: (writer, table, generation)
  load_split: (writer, table, state, split, rows, start)
  write_part: (table, batches, part)
  finish_load: (writer, table, state, files)
  open_changes: (writer, stored, patience_s)
  commit: (writer, checkpoint, files)
  abort: (writer, keep)
  release: (writer)
seaway.connectors.plain.PlainSink():
  1 options: required
  2 settings: required
seaway.connectors.plain.PlainSource:
  is_local: ''
  idles: ''
  tables: required ()
  splits: (table)
  read: required (table, split)
  split_bytes: (table, split)
  check: (tables, source_id)
  snapshot: ()
  read_split: (table, split, token, storage, selection)
seaway.connectors.plain.PlainSource():
  1 options: required
  2 settings: required
seaway.connectors.protocols.Alteration:
  before: ''
  after: ''
  kept: ''
  fills: ''
seaway.connectors.protocols.Alteration():
  1 before: required
  2 after: required
  3 kept: required
  4 fills: required
seaway.connectors.protocols.CatalogVersion:
  value: ''
  hint: ''
seaway.connectors.protocols.CatalogVersion():
  1 value: required
  2 hint: optional
seaway.connectors.protocols.CataloguedSource:
  is a Source: required
  catalogued: required
  credentials: required
  discover: required ()
  select: required (tables)
seaway.connectors.protocols.ChangeWriter:
  write: required (table, state, changes)
  finish: required (cursor, tables)
seaway.connectors.protocols.Condition:
  column: ''
  operator: ''
  values: ''
seaway.connectors.protocols.Condition():
  1 column: required
  2 operator: required
  3 values: optional
seaway.connectors.protocols.DeadLetter:
  origin: ''
  operation: ''
  key: ''
  row: ''
  reason: ''
  number: ''
seaway.connectors.protocols.DeadLetter():
  1 origin: required
  2 operation: required
  3 key: required
  4 row: required
  5 reason: required
  6 number: default 0
seaway.connectors.protocols.DeadLetterSink:
  is a Sink: required
  is a TransactionalSink: required
  open_split: required (writer, table, state, split)
  dead_letters: required (writer, table, after, limit)
  dead_letter_counts: required (writer)
seaway.connectors.protocols.EvolvingSink:
  is a Sink: required
  is a TransactionalSink: required
  alter: required (writer, alteration, state)
  drop: required (writer, table)
seaway.connectors.protocols.Rows:
  batches: required ()
seaway.connectors.protocols.Selection:
  columns: ''
  conditions: ''
seaway.connectors.protocols.Selection():
  1 columns: required
  2 conditions: optional
seaway.connectors.protocols.SiftingWriter:
  is a ChangeWriter: required
  set_aside: required (table, letters)
  forget: required (table, numbers)
seaway.connectors.protocols.Sink:
  dialect: required
  destination: required (table)
  key_for: required (table)
  check: required (writer, tables, origins)
  prepare: required (writer, table, generation)
  load_split: required (writer, table, state, split, rows, start)
  open_changes: required (writer, stored, patience_s)
  release: required (writer)
seaway.connectors.protocols.Snapshot:
  token: required
  cut: required
  storage: required (table)
  has_stable_splits: required (table)
  splits: required (table, whole)
  close: required ()
seaway.connectors.protocols.Source:
  endpoint: required
  is_local: required
  idles: required
  tables: required ()
  check: required (tables, source_id)
  snapshot: required ()
  read_split: required (table, split, token, storage, selection)
seaway.connectors.protocols.SplitWriter:
  write: required (rows)
  set_aside: required (letters)
  finish: required ()
seaway.connectors.protocols.StagedSink:
  is a Sink: required
  finish_load: required (writer, table, state, files)
  commit: required (writer, checkpoint, files)
  abort: required (writer, keep)
seaway.connectors.protocols.TargetTraits:
  emptiable: ''
  resumable: ''
  upserts: ''
  cursor: ''
  whole_below_bytes: ''
seaway.connectors.protocols.TargetTraits():
  1 emptiable: required
  2 resumable: required
  3 upserts: default false
  4 cursor: optional
  5 whole_below_bytes: default 0
seaway.connectors.protocols.TransactionalSink:
  is a Sink: required
  claim: required (writer)
  save: required (writer, cursor, tables)
  begin_load: required (writer, table, state, splits)
  unfinished_splits: required (writer, table)
  finish_load: required (writer, table, state)
seaway.connectors.protocols.VersionedCatalog:
  versioned: required ()
  catalog_version: required (last)
seaway.connectors.protocols.Writer:
  pipeline: ''
  job_name: ''
  epoch: ''
  endpoint: ''
  follows: ''
  table_count: ''
seaway.connectors.protocols.Writer():
  1 pipeline: required
  2 job_name: required
  3 epoch: required
  4 endpoint: required
  5 follows: required
  6 table_count: required
seaway.connectors.protocols.Written:
  rows: ''
  files: ''
  output: ''
  replaced: ''
seaway.connectors.protocols.Written():
  1 rows: required
  2 files: optional
  3 output: optional
  4 replaced: optional
seaway.connectors.receipts.KeepsReceipts:
  has_published_after: required (writer, checkpoint, undone)
seaway.durable_files.write_atomically:
  1 path: required
  2 contents: required
seaway.errors.BadInput:
  is a SeawayError: ''
seaway.errors.BadInput():
  1 cause: required
  2 fix: optional
seaway.errors.BadValue:
  is a SeawayError: ''
  is a TableFault: ''
seaway.errors.BadValue():
  1 cause: required
  2 fix: optional
seaway.errors.Fenced:
  is a SeawayError: ''
seaway.errors.Fenced():
  1 cause: required
  2 fix: optional
seaway.errors.NeedsOperator:
  is a SeawayError: ''
seaway.errors.NeedsOperator():
  1 cause: required
  2 fix: optional
seaway.errors.SeawayError: {}
seaway.errors.SeawayError():
  1 cause: required
  2 fix: optional
seaway.errors.TableFault:
  is a SeawayError: ''
seaway.errors.TableFault():
  1 cause: required
  2 fix: optional
seaway.errors.Transient:
  is a SeawayError: ''
seaway.errors.Transient():
  1 cause: required
  2 fix: optional
seaway.jobs.from_urls.sync_job:
  1 source: required
  2 target: required
  3 tables: optional
  4 follow: default false
  5 cursor: optional
  6 rules: optional
seaway.jobs.options.LocalPath: {}
seaway.jobs.options.Options:
  ignored: ''
  unsupported: ''
seaway.jobs.options.Options.parse:
  1 values: required
  2 owner: required
  3 folder: optional
seaway.jobs.options.SourceOptions:
  is a Options: ''
  ignored: ''
  unsupported: ''
  output: ''
  parallelism: ''
seaway.jobs.options.SourceOptions.parse:
  1 values: required
  2 owner: required
  3 folder: optional
seaway.jobs.options.named:
  names: optional
  default: optional
  description: required
  limits: optional
seaway.model.progress.Cursor:
  topic_id: required
  log_id: required
  offset: required
  sequence: required
  position: required
  turn: ''
seaway.model.progress.Phase:
  WAITING: waiting
  COPYING: copying
  CATCHING_UP: catching up
  LIVE: live
  ALTERING: altering
  STALE: stale
  DONE: done
  PAUSED: paused
seaway.model.progress.PipelineState:
  cursor: ''
  tables: ''
  loads: ''
  oldest_cursor: ''
seaway.model.progress.Split:
  number: required
  bounds: required
  estimated_bytes: ''
seaway.model.progress.StagedFile:
  staged: required
  published: required
seaway.model.progress.TableState:
  generation: required
  phase: ''
  load_id: ''
  storage: ''
  cut: ''
  exact: ''
  horizon: ''
  rows_copied: ''
  problem: ''
  cuts: ''
  cursor: ''
  pending: ''
  origin: ''
  recipe: ''
  lacks_rows: ''
  replaced: ''
seaway.model.progress.TableState.paused:
  1 problem: required
seaway.model.progress.TableState.stale: {}
seaway.model.public.Amendment:
  tables: ''
  add_tables: ''
  remove_tables: ''
  add_sinks: ''
  remove_sinks: ''
  env: ''
seaway.model.public.ErrandStatus:
  number: required
  kind: required
  done: ''
  findings: ''
  notes: ''
  problem: ''
  succeeded: ''
seaway.model.public.Event:
  type: required
  time_ms: required
  command_id: ''
  name: ''
  job_id: ''
  state: ''
  message: ''
  fix: ''
  version: ''
  changed_table: ''
  is_routine: ''
seaway.model.public.Finding:
  table: required
  rows: ''
  missing: ''
  surplus: ''
  different: ''
  repaired: ''
  undecided: ''
  examples: ''
  problem: ''
  is_right: ''
seaway.model.public.JobState:
  CREATED: CREATED
  RUNNING: RUNNING
  PAUSING: PAUSING
  PAUSED: PAUSED
  CANCELING: CANCELING
  CANCELED: CANCELED
  FINISHED: FINISHED
  FAILED: FAILED
seaway.model.public.JobStatus:
  id: required
  name: required
  state: required
  version: required
  streaming: required
  unfinished: required
  submitted_ms: required
  updated_ms: required
  pipelines: ''
  savepoint: ''
  env: ''
  tables: ''
  problems: ''
  warnings: ''
seaway.model.public.PipelineStatus:
  id: required
  state: required
  starting: ''
  source_id: ''
  tables: ''
  lag_ms: ''
  retained_bytes: ''
  flushed: ''
  problem: ''
  waiting: ''
  errand: ''
  lane: ''
  cache_warning: ''
  nodes: ''
seaway.model.public.Sample:
  service: required
  instance: required
  time_ms: required
  values: required
  subjects: ''
seaway.model.public.TableStatus:
  name: required
  state: ''
  rows_copied: ''
  estimated_rows: ''
  changes: ''
  problem: ''
  set_aside: ''
  replaced: ''
  traffic: ''
  letters: ''
seaway.model.tables.Column:
  name: required
  type: ''
  unbounded: ''
  id: ''
  dialect: ''
  native_type: ''
  log_type: ''
  built_in: ''
  nullable: ''
  expression: ''
  length: ''
  default: ''
  comment: ''
  collation: ''
  labels: ''
  details: ''
  data_type: ''
seaway.model.tables.Constraint:
  name: required
  type: required
  columns: required
  descending: ''
  details: ''
seaway.model.tables.TableSchema:
  id: required
  database: ''
  namespace: ''
  name: required
  columns: required
  key: ''
  key_is_enforced: ''
  primary_key: ''
  primary_key_name: ''
  constraints: ''
  changelog: ''
  full_images: ''
  partitioned: ''
  version: ''
  estimated_rows: ''
  comment: ''
  reading: ''
  details: ''
  path: ''
  full_name: ''
  carried: ''
  unique_key: ''
seaway.model.tables.TableSchema.column:
  1 name: required
seaway.rows.arrow_types.table_from_arrow:
  1 path: required
  2 schema: required
  3 key: optional
seaway.rows.kinds.RowKind:
  INSERT: '0'
  UPDATE_BEFORE: '1'
  UPDATE_AFTER: '2'
  DELETE: '3'
seaway.settings.Settings.load: {}
seaway.storage.stores.Store:
  write: required (path, contents)
  read: required (path)
  children: required (folder)
  remove: required (folder)
seaway.transforms.protocols.Computed:
  columns: ''
  rows: ''
seaway.transforms.protocols.Computed():
  1 columns: optional
  2 rows: optional
seaway.transforms.protocols.Given:
  columns: ''
  kinds: ''
  commit_times_us: ''
seaway.transforms.protocols.Given():
  1 columns: required
  2 kinds: required
  3 commit_times_us: optional
seaway.transforms.protocols.Step:
  table: ''
  copied: ''
  compute: ''
  reads: ''
  filters: ''
  repeats: ''
  conditions: ''
  only_conditions: ''
  volatile: ''
  dropped_kinds: ''
  to_inserts: ''
  derived: ''
  marks: ''
  recipe: ''
seaway.transforms.protocols.Step():
  1 table: required
  2 copied: required
  3 compute: optional
  4 reads: optional
  5 filters: default false
  6 repeats: default false
  7 conditions: optional
  8 only_conditions: default false
  9 volatile: default false
  10 dropped_kinds: optional
  11 to_inserts: default false
  12 derived: optional
  13 marks: optional
  14 recipe: optional
seaway.transforms.protocols.Transform:
  bind: required (table)
settings:
  home: optional
  downloads: optional
  cluster: default "seaway"
  kafka: optional
  kafka_security: optional
  replicas: default 1
  partitions: default 4
  instance: optional
  spark_master: optional
  spark: optional
  copy_tasks: optional
  lanes: default 3
  max_connections: default 10
  checkpoint_path: optional
  checkpoint_storage: optional
  checkpoint_storage_options: optional
  checkpoint_max_retained: default 3
  checkpoint_timeout_ms: optional
  cache_grace_s: default 3600
  cache_max_bytes: default 21474836480
  cache_patience_s: default 120
  checkpoint_interval_ms: default 10000
  history_job_expire_minutes: default 1440
  max_unfinished_jobs: default 50000
  slots: optional
  tags: optional
  job_schedule_strategy: default "REJECT"
  job_schedule_strategy = WAIT: choice
  job_schedule_strategy = REJECT: choice
  catalog_expire_s: default 600
  catalog_max_tables: default 50000
  catalog_prewarm: optional
  classloader_cache_mode: default true
  classloader_idle_s: default 60
  http_host: default "127.0.0.1"
  http_port: optional
  http_context_path: optional
  http_hosts: optional
  http_admin_token: optional
  http_read_token: optional
  http_certificate: optional
  http_key: optional
  webhook_url: optional
  webhook_headers: optional
  health_port: optional
  log_format: default "text"
  log_format = text: choice
  log_format = json: choice
  allowed_paths: optional
  allowed_secrets: optional
  maven_mirror: default "https://repo.maven.apache.org/maven2"
  conda_mirror: default "https://conda.anaconda.org/conda-forge"
symbols of Command.type:
  submit: choice
  pause: choice
  resume: choice
  cancel: choice
  delete: choice
  resync: choice
  flush: choice
  update: choice
  verify: choice
  cutover: choice
  replay: choice
  refresh: choice
  savepoint: choice
  restore: choice
symbols of Errand.kind:
  verify: choice
  cutover: choice
  replay: choice
symbols of ErrandStatus.kind:
  verify: choice
  cutover: choice
  replay: choice
symbols of Event.state:
  CREATED: choice
  RUNNING: choice
  PAUSING: choice
  PAUSED: choice
  CANCELING: choice
  CANCELED: choice
  FINISHED: choice
  FAILED: choice
symbols of Event.type:
  accepted: choice
  rejected: choice
  state: choice
  table: choice
  problem: choice
  note: choice
  output: choice
  deleted: choice
  expired: choice
symbols of Farewell.role:
  worker: choice
  capture: choice
symbols of Frame.kind:
  data: choice
  heartbeat: choice
  barrier: choice
symbols of Heartbeat.role:
  worker: choice
  capture: choice
symbols of JobStatus.savepoint:
  stopping: choice
  awaiting storage: choice
  done: choice
symbols of JobStatus.state:
  CREATED: choice
  RUNNING: choice
  PAUSING: choice
  PAUSED: choice
  CANCELING: choice
  CANCELED: choice
  FINISHED: choice
  FAILED: choice
symbols of Outgoing.topic:
  commands: choice
  events: choice
  status: choice
  coordinator.inbox: choice
  coordinator.state: choice
  scheduler.inbox: choice
  scheduler.state: choice
  assignments: choice
  catalog.requests: choice
  catalog.tables: choice
  catalog.state: choice
  checkpoint.inbox: choice
  checkpoints: choice
  checkpoint.state: choice
  metrics: choice
symbols of Pin.alarm:
  none: choice
  half: choice
  near: choice
  over: choice
  cut off: choice
symbols of Pipeline.lane:
  shared: choice
  own: choice
  evicted: choice
symbols of Pipeline.outcome:
  CREATED: choice
  RUNNING: choice
  PAUSING: choice
  PAUSED: choice
  CANCELING: choice
  CANCELED: choice
  FINISHED: choice
  FAILED: choice
symbols of Pipeline.resume_at:
  lookup: choice
  check: choice
  checked: choice
  join: choice
  run: choice
  stop: choice
  held: choice
  release: choice
  leave: choice
  ended: choice
symbols of Pipeline.stage:
  lookup: choice
  check: choice
  checked: choice
  join: choice
  run: choice
  stop: choice
  held: choice
  release: choice
  leave: choice
  ended: choice
symbols of PipelinePlan.action:
  lookup: choice
  check: choice
  run: choice
  stop: choice
  release: choice
  errand: choice
symbols of PipelinePlan.evolution:
  evolve: choice
  add_only: choice
  pause: choice
symbols of PipelineReport.lane:
  shared: choice
  own: choice
  evicted: choice
symbols of PipelineReport.result:
  working: choice
  done: choice
  failed: choice
symbols of PipelineStatus.lane:
  shared: choice
  own: choice
  evicted: choice
symbols of PipelineStatus.state:
  CREATED: choice
  RUNNING: choice
  PAUSING: choice
  PAUSED: choice
  CANCELING: choice
  CANCELED: choice
  FINISHED: choice
  FAILED: choice
symbols of Reader.interest:
  joining: choice
  reading: choice
  leaving: choice
symbols of Savepoint.stage:
  stopping: choice
  awaiting storage: choice
  done: choice
symbols of SchemaChange.kind:
  alter: choice
  reload: choice
  drop: choice
symbols of SourceReport.result:
  working: choice
  done: choice
  failed: choice
symbols of TableState.phase:
  waiting: choice
  copying: choice
  catching up: choice
  live: choice
  altering: choice
  stale: choice
  done: choice
  paused: choice
symbols of TableStatus.state:
  waiting: choice
  copying: choice
  catching up: choice
  live: choice
  altering: choice
  stale: choice
  done: choice
  paused: choice
symbols of Unit.role:
  worker: choice
  capture: choice
topics:
  seaway.commands: 4 partitions, delete
  seaway.events: 4 partitions, delete
  seaway.status: 4 partitions, compact
  seaway.coordinator.inbox: 4 partitions, delete
  seaway.coordinator.state: 4 partitions, compact
  seaway.scheduler.inbox: 1 partitions, delete
  seaway.scheduler.state: 1 partitions, compact
  seaway.assignments: 1 partitions, compact
  seaway.catalog.requests: 4 partitions, delete
  seaway.catalog.tables: 4 partitions, compact
  seaway.catalog.state: 4 partitions, compact
  seaway.checkpoint.inbox: 4 partitions, delete
  seaway.checkpoints: 4 partitions, compact
  seaway.checkpoint.state: 4 partitions, compact
  seaway.metrics: 4 partitions, delete
