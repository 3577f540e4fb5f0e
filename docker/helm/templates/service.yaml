{{- $name := include "sandterm.name" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sandterm.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "sandterm.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
{{- if .Values.gatewayService.enabled }}
---
# Apart, so that a LoadBalancer never offers the key gateway to the outside.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-gateway
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sandterm.labels" . | nindent 4 }}
spec:
  selector: {{- include "sandterm.selector" . | nindent 4 }}
  ports:
    - { name: gateway, port: 7778, targetPort: 7778 }
{{- end }}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "sandterm.labels" $ | nindent 4 }}
  annotations: {{- toYaml .annotations | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if or .tlsSecret .previewsTlsSecret }}
  tls:
    {{- if .tlsSecret }}
    - hosts: [{{ quote .host }}]
      secretName: {{ quote .tlsSecret }}
    {{- end }}
    {{- if .previewsTlsSecret }}
    - hosts: [{{ required "ingress.previewsTlsSecret needs ingress.previewsHost." .previewsHost | quote }}]
      secretName: {{ quote .previewsTlsSecret }}
    {{- end }}
  {{- end }}
  rules:
    {{- range compact (list .host .previewsHost) }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $name }}
                port: { name: http }
    {{- end }}
{{- end }}
{{- end }}
