{{- $namespace := include "sandterm.sandboxNamespace" . -}}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels:
    {{- include "sandterm.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # Deleting it would delete everyone's files.
    helm.sh/resource-policy: keep
{{- end }}
{{- with .Values.sandboxes.quota }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "sandterm.name" $ }}
  namespace: {{ $namespace }}
  labels: {{- include "sandterm.labels" $ | nindent 4 }}
spec:
  hard: {{- toYaml . | nindent 4 }}
{{- end }}
