{{- define "sandterm.name" -}}
{{- ternary .Release.Name (printf "%s-sandterm" .Release.Name) (contains "sandterm" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "sandterm.selector" -}}
app.kubernetes.io/name: sandterm
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sandterm.labels" -}}
{{ include "sandterm.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sandterm.sandboxNamespace" -}}
{{- $prefix := ternary .Release.Name (printf "%s-%s" .Release.Namespace .Release.Name) (eq .Release.Namespace .Release.Name) -}}
{{- .Values.sandboxes.namespace | default (printf "%s-sandboxes" ($prefix | trunc 53 | trimSuffix "-")) -}}
{{- end }}

{{/* sandterm.yaml: the user's config, with what the other manifests depend on. */}}
{{- define "sandterm.config" -}}
{{- $fixed := dict "host" "0.0.0.0" "port" 7777 -}}
{{- $_ := set $fixed "sandbox" (dict "driver" "kubernetes" "kubernetes" (dict "namespace" (include "sandterm.sandboxNamespace" .))) -}}
{{- $config := mergeOverwrite (deepCopy .Values.config) $fixed -}}
{{- $_ := set $config.sandbox "supervisorImage" ($config.sandbox.supervisorImage | default .Values.image) -}}
{{- if and .Values.ingress.enabled (not $config.publicUrl) -}}
{{- $_ := set $config "publicUrl" (printf "https://%s" .Values.ingress.host) -}}
{{- end -}}
{{- if and .Values.ingress.enabled .Values.ingress.previewsHost (not (dig "previews" "url" "" $config)) -}}
{{- $_ := set $config "previews" (dict "url" (printf "https://%s" .Values.ingress.previewsHost)) -}}
{{- end -}}
{{- /* What one template's sandboxes need, the whole server is set up for. */ -}}
{{- $isAllowlist := false -}}
{{- range append (values ($config.templates | default dict)) $config.sandbox -}}
{{- $isAllowlist = or $isAllowlist (eq (get (. | default dict) "network" | toString | trim | lower) "allowlist") -}}
{{- end -}}
{{- if $isAllowlist -}}
{{- if not .Values.networkPolicy.enabled -}}
{{- fail "network: allowlist needs networkPolicy.enabled, or sandboxes can go round it." -}}
{{- end -}}
{{- $service := printf "%s.%s.svc:%v" (include "sandterm.name" .) .Release.Namespace .Values.service.port -}}
{{- $_ := mergeOverwrite $config (dict "sandbox" (dict "egress" (dict "deny" (append (dig "sandbox" "egress" "deny" (list) $config) $service)))) -}}
{{- end -}}
{{- if and .Values.gatewayService.enabled (not $isAllowlist) -}}
{{- $url := dig "gateway" "url" (printf "http://%s-gateway.%s.svc:7778" (include "sandterm.name" .) .Release.Namespace) $config -}}
{{- $_ := mergeOverwrite $config (dict "gateway" (dict "host" "0.0.0.0" "port" 7778 "url" $url)) -}}
{{- end -}}
{{- if .Values.defaultProfile -}}
{{ toYaml (omit $config "profiles") }}
profiles:
{{- pick $config.profiles .Values.defaultProfile | toYaml | nindent 2 }}
{{- with omit $config.profiles .Values.defaultProfile }}{{ toYaml . | nindent 2 }}{{ end }}
{{- else -}}
{{- toYaml $config -}}
{{- end -}}
{{- end }}

{{- define "sandterm.dnsRule" -}}
{{- with .dns -}}
- to: {{- toYaml . | nindent 4 }}
  ports:
    - { protocol: UDP, port: 53 }
    - { protocol: TCP, port: 53 }
{{- end -}}
{{- end }}

{{- define "sandterm.check" -}}
{{- if not (has (toString .Values.replicas) (list "0" "1")) -}}
{{- fail "replicas must be 1, or 0 to pause: the server keeps its terminals in memory and its data in SQLite." -}}
{{- end -}}
{{- if eq (include "sandterm.sandboxNamespace" .) .Release.Namespace -}}
{{- fail "sandboxes.namespace must not be the release's: whoever may create Pods in a namespace can read its Secrets." -}}
{{- end -}}
{{- if dig "sandbox" "kubernetes" "namespace" "" .Values.config -}}
{{- fail "Set sandboxes.namespace, not config.sandbox.kubernetes.namespace." -}}
{{- end -}}
{{- if or (dig "gateway" "apiKey" "" .Values.config) (dig "auth" "oidc" "clientSecret" "" .Values.config) (dig "secrets" "key" "" .Values.config) -}}
{{- fail "config is stored in a ConfigMap. Put the credential in a Secret, and name that under secrets." -}}
{{- end -}}
{{- if and .Values.ingress.enabled (not .Values.ingress.host) -}}
{{- fail "ingress.host is needed: the server answers only to names that it was given." -}}
{{- end -}}
{{- if and .Values.ingress.previewsHost (not (hasPrefix "*." .Values.ingress.previewsHost)) -}}
{{- fail "ingress.previewsHost must be a wildcard, such as *.preview.example.com." -}}
{{- end -}}
{{- $profiles := .Values.config.profiles | default dict -}}
{{- if and (or .Values.defaultProfile (gt (len $profiles) 1)) (not (hasKey $profiles .Values.defaultProfile)) -}}
{{- fail "defaultProfile must name one of config.profiles: Helm does not keep their order." -}}
{{- end -}}
{{- range $variable, $secret := .Values.secrets -}}
{{- if not (and (kindIs "map" $secret) $secret.name $secret.key) -}}
{{- fail (printf "secrets.%s must refer to a Secret: { name: NAME, key: KEY }." $variable) -}}
{{- end -}}
{{- end -}}
{{- end }}
