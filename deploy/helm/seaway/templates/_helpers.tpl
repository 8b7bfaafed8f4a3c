{{/* Short enough for a StatefulSet's name with the longest service's. */}}
{{- define "seaway.name" -}}
{{ .Release.Name | trunc 38 | trimSuffix "-" }}
{{- end }}

{{- define "seaway.labels" -}}
app.kubernetes.io/name: seaway
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
