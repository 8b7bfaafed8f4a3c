{{- /* StatefulSets, so that a restarted pod keeps its name and gets its work back at once. */}}
{{- range $service, $own := .Values.services }}
{{- $hasTls := and (eq $service "gateway") $.Values.gateway.tlsSecret }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "seaway.name" $ }}-{{ $service }}
  labels: {{- include "seaway.labels" $ | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  serviceName: {{ include "seaway.name" $ }}-pods
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "seaway.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $service }}
  template:
    metadata:
      labels:
        {{- include "seaway.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $service }}
      annotations:
        checksum/settings: {{ toYaml $.Values.settings | sha256sum | quote }}
    spec:
      enableServiceLinks: false  # Their variables would begin with SEAWAY_ too.
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: {{ $service }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          args: [seaway, service, {{ $service }}]
          envFrom:
            - secretRef: { name: {{ $.Values.existingSecret | quote }} }
          env:
            - { name: SEAWAY_CONFIG, value: /etc/seaway/seaway.yaml }
            - { name: SEAWAY_INSTANCE, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            {{- if $hasTls }}
            - { name: SEAWAY_HTTP_CERTIFICATE, value: /etc/seaway-tls/tls.crt }
            - { name: SEAWAY_HTTP_KEY, value: /etc/seaway-tls/tls.key }
            {{- end }}
          livenessProbe:
            httpGet: { path: /health, port: 8081 }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /ready, port: 8081 }
            timeoutSeconds: 5
            periodSeconds: 5
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/seaway, readOnly: true }
            {{- if $hasTls }}
            - { name: tls, mountPath: /etc/seaway-tls, readOnly: true }
            {{- end }}
            {{- range $.Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: settings, configMap: { name: {{ include "seaway.name" $ }} } }
        {{- if $hasTls }}
        - { name: tls, secret: { secretName: {{ $.Values.gateway.tlsSecret | quote }} } }
        {{- end }}
        {{- range $.Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
