apiVersion: v1
kind: Service
metadata:
  name: {{ include "seaway.name" . }}-gateway
  labels: {{- include "seaway.labels" . | nindent 4 }}
spec:
  type: {{ .Values.gateway.serviceType }}
  sessionAffinity: ClientIP  # Each gateway has charts of its own.
  selector:
    {{- include "seaway.labels" . | nindent 4 }}
    app.kubernetes.io/component: gateway
  ports:
    - { name: http, port: 8080, targetPort: 8080 }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "seaway.name" . }}-pods
  labels: {{- include "seaway.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "seaway.labels" . | nindent 4 }}
