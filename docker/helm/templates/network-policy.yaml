{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $name := include "sandterm.name" $ -}}
{{- $namespace := include "sandterm.sandboxNamespace" $ -}}
# Nothing in and nothing out, but for what the other policies add. Sandboxes outlive the release, so this does too.
# It is all that `network: allowlist` gets: its proxy and the gateway come by the supervisor's link, an exec.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-deny
  namespace: {{ $namespace }}
  labels: {{- include "sandterm.labels" $ | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  podSelector:
    matchExpressions:
      - { key: sandterm.sandbox, operator: Exists }
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-internet
  namespace: {{ $namespace }}
  labels: {{- include "sandterm.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      sandterm.network: internet
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: { cidr: 0.0.0.0/0, except: {{ toJson .blockedIPv4 }} }
        - ipBlock: { cidr: "::/0", except: {{ toJson .blockedIPv6 }} }
    {{- include "sandterm.dnsRule" . | nindent 4 }}
    {{- with .extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- if $.Values.gatewayService.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-gateway
  namespace: {{ $namespace }}
  labels: {{- include "sandterm.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchExpressions:
      - { key: sandterm.network, operator: In, values: [internet, gateway] }
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ $.Release.Namespace }}
          podSelector:
            matchLabels: {{- include "sandterm.selector" $ | nindent 14 }}
      ports:
        - { protocol: TCP, port: 7778 }
    {{- include "sandterm.dnsRule" . | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
