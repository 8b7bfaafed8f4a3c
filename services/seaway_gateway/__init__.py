"""The REST APIs, the web console, the cluster's metrics and the webhook. It stores nothing."""
