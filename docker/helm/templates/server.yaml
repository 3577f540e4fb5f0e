{{- include "sandterm.check" . -}}
{{- $name := include "sandterm.name" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sandterm.labels" . | nindent 4 }}
data:
  sandterm.yaml: | {{- include "sandterm.config" . | nindent 4 }}
{{- if not .Values.storage.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sandterm.labels" . | nindent 4 }}
  annotations:
    # It alone says whose each sandbox's claim is.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.storage.size }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sandterm.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # The old server must let go of the data folder first.
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "sandterm.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sandterm.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "sandterm.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service called sandterm would set SANDTERM_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      containers:
        - name: server
          image: {{ quote .Values.image }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          # Standard output has only the owner's link, which must stay out of the Pod's log.
          command: [sh, -c, exec sandterm start --no-open >/dev/null]
          env:
            - name: SANDTERM_CONFIG
              value: /etc/sandterm/sandterm.yaml
            # A folder of its own, since the top of a volume is root's.
            - name: SANDTERM_DATA_DIR
              value: /data/sandterm
            {{- range $variable, $secret := .Values.secrets }}
            - name: {{ quote $variable }}
              valueFrom:
                secretKeyRef: {{- toYaml $secret | nindent 18 }}
            {{- end }}
          ports:
            - { name: http, containerPort: 7777 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 180
          # Generous, since a restart drops every connection.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/sandterm, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.storage.existingClaim | default $name }}
        - name: config
          configMap:
            name: {{ $name }}
        - name: tmp
          emptyDir: {}
