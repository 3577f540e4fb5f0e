# docs/kubernetes.md explains the chart.

# Built from docker/Dockerfile, and pushed where the cluster can pull it. Sandboxes take their supervisor from it too.
image: sandterm-server
imagePullPolicy: IfNotPresent
# Names of Secrets in the release's namespace.
imagePullSecrets: []

# 1, or 0 to pause. The server keeps its terminals in memory and its data in SQLite, so more are refused.
replicas: 1

# The content of sandterm.yaml. It is stored in a ConfigMap, so credentials go under `secrets`.
config:
  sandbox:
    # Built from Dockerfile.sandbox, or any image with a POSIX sh.
    image: sandterm-sandbox

# Helm sorts keys, so with several config.profiles, name the one that comes first.
defaultProfile: ""

# Variables of the server, each taken from a Secret in the release's namespace. For example:
#   SANDTERM_GATEWAY_API_KEY: { name: anthropic, key: apiKey }
#   SANDTERM_AUTH_OIDC_CLIENT_SECRET: { name: sso, key: clientSecret }
#   SANDTERM_SECRETS_KEY: { name: sandterm-secrets, key: key }
secrets: {}

# The server's own volume: users, tokens, chats and saved screens. It outlives the release.
storage:
  size: 10Gi
  className: ""
  existingClaim: ""

resources:
  requests: { cpu: 250m, memory: 512Mi }
  limits: { memory: 4Gi }
nodeSelector: {}
tolerations: []
podAnnotations: {}

service:
  type: ClusterIP
  port: 7777
  annotations: {}

# Sandboxes reach the key gateway through their supervisor. This is the other way: by a Service.
gatewayService:
  enabled: false

ingress:
  enabled: false
  # Also sets config.publicUrl, to https:// and this name, unless that is given.
  host: ""
  className: ""
  # The Secret with the certificate. Leave it empty if TLS ends in front of the Ingress.
  tlsSecret: ""
  # A wildcard for previews, such as "*.preview.example.com". Also sets config.previews.url, unless that is given.
  previewsHost: ""
  # The Secret with the certificate for that wildcard.
  previewsTlsSecret: ""
  annotations: {}

sandboxes:
  # By default, the release's namespace and name, and -sandboxes. It outlives the release, with everyone's files.
  namespace: ""
  createNamespace: true
  # The `hard` section of a ResourceQuota, such as { pods: 50, requests.storage: 1Ti }.
  quota: {}

networkPolicy:
  enabled: true
  # What sandboxes may not reach: private, shared, link-local (cloud metadata) and multicast ranges.
  blockedIPv4: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, 169.254.0.0/16, 198.18.0.0/15, 224.0.0.0/3]
  blockedIPv6: ["fc00::/7", "fe80::/10", "ff00::/8", "64:ff9b::/96"]
  # The cluster's DNS, as NetworkPolicy peers. Only port 53 of these is opened.
  dns:
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } }
      podSelector:
        matchExpressions:
          - { key: k8s-app, operator: In, values: [kube-dns, node-local-dns] }
    # A cache on each node, such as NodeLocal DNSCache, has a link-local address.
    - ipBlock: { cidr: 169.254.0.0/16 }
  # More egress rules for sandboxes with `network: internet`, such as one for your git server.
  extraEgress: []
