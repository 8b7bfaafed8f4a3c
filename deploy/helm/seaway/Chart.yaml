apiVersion: v2
name: seaway
description: Bulk copies and change data capture, on Kafka and Spark. Bring your own Kafka.
type: application
version: 0.1.0
appVersion: 0.1.0
