"""The names of SeaTunnel's plug-ins, so that one which Seaway lacks is not taken for a typing mistake."""

_BOTH = """AmazonDynamodb AmazonSqs Cassandra Clickhouse CosFile Doris Easysearch Elasticsearch FtpFile Hbase
    InfluxDB IoTDB Kudu Maxcompute Milvus MongoDB Neo4j ObsFile OssFile OssJindoFile Paimon
    Pulsar Qdrant RabbitMQ Redis Rocketmq SftpFile Sls Socket StarRocks Tablestore TDengine Typesense"""

UPSTREAM = {
    "source": f"""{_BOTH} Github Gitlab GoogleSheets Jira Klaviyo Lemlist MongoDB-CDC MyHours Notion OneSignal
        Opengauss-CDC OpenMldb Oracle-CDC Persistiq SqlServer-CDC TiDB-CDC Web3j""",
    "sink": f"""{_BOTH} ActiveMQ ClickhouseFile DataHub DingTalk Druid EmailSink Feishu GoogleFirestore Http Hudi
        S3Redshift SelectDBCloud Sentry Slack""",
    "transform": "DynamicCompile Embedding LLM Calcite DefineSinkType FieldEncrypt Python TextChunk",
}
