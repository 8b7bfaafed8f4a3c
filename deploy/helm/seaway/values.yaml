image:
  repository: seaway  # Build deploy/Dockerfile, and push it to your registry.
  tag: ""             # Default: the chart's appVersion.
  pullSecrets: []

# A Secret with SEAWAY_KEY and SEAWAY_HTTP_ADMIN_TOKEN. Each of its keys becomes a variable of every service, so it
# may also hold SEAWAY_HTTP_READ_TOKEN, and passwords that jobs name as ${env:JOB_...}.
existingSecret: seaway

# This becomes seaway.yaml. Give secrets as ${env:NAME}, since a ConfigMap holds it.
settings:
  kafka: ""               # Required.
  checkpoint_storage: ""  # Required: s3://, hdfs://, postgresql:// or mysql://.
  replicas: 3
  allowed_paths: []
  allowed_secrets: ["env:JOB_*"]
  log_format: json

services:
  coordinator: { replicas: 2, resources: { requests: { cpu: 100m, memory: 256Mi } } }
  catalog: { replicas: 1, resources: { requests: { cpu: 50m, memory: 256Mi } } }
  checkpoint: { replicas: 2, resources: { requests: { cpu: 50m, memory: 256Mi } } }
  capture: { replicas: 2, resources: { requests: { cpu: 500m, memory: 256Mi } } }
  worker: { replicas: 2, resources: { requests: { cpu: "2", memory: 3Gi } } }
  gateway: { replicas: 2, resources: { requests: { cpu: 100m, memory: 256Mi } } }

gateway:
  serviceType: ClusterIP
  tlsSecret: ""  # A kubernetes.io/tls Secret. With it, the gateway speaks TLS.

# For every service: certificates, plug-ins, or a shared folder that allowed_paths names.
extraVolumes: []
extraVolumeMounts: []
nodeSelector: {}
tolerations: []
