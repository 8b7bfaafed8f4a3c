{{- $_ := required "Set settings.kafka to your brokers." .Values.settings.kafka }}
{{- $_ := required "Set settings.checkpoint_storage to a URL: a pod's own disk does not last." .Values.settings.checkpoint_storage }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "seaway.name" . }}
  labels: {{- include "seaway.labels" . | nindent 4 }}
data:
  seaway.yaml: |
    {{- mergeOverwrite (deepCopy .Values.settings) (dict "http_host" "0.0.0.0" "http_port" 8080 "health_port" 8081) | toYaml | nindent 4 }}
