// When a changed key takes effect on a server that is running. A test fails for a key that is not listed here.

/** `sandbox` is each sandbox's next start. */
export type Effect = 'now' | 'sandbox' | 'restart';

const under = (section: string, keys: string[]) => keys.map((key) => `${section}.${key}`);

/** Only `restart` may name a whole section: for the others, someone must have seen that the key is read at each use. */
export const KEYS_BY_EFFECT: Record<Effect, string[]> = {
  now: [
    'origin',
    'dev',
    'heartbeat',
    'logLevel',
    'profiles',
    'templates',
    ...under('sandbox', ['outlive', 'idleTimeout', 'inputTimeout', 'env', 'docker.exec', 'kubernetes.startTimeout']),
    'sandbox.disk',
    'sandbox.keepAwake',
    ...under('terminals', ['scrollback', 'keepExited']),
    ...under('sandbox.egress', ['allow', 'deny']),
    ...under('chat', ['keepWarm', 'backends']),
    ...under('files', ['upload', 'download', 'maxUpload']),
    'gateway.dailyTokens',
    'ports.users',
    'ssh.users',
    ...under('push', ['enabled', 'contact']),
    'audit.retention',
    'recordings.retention',
    ...under('limits', ['memory', 'recordingBytes', 'recordingBytesPerUser']),
    ...under('limits', ['sandboxes', 'terminalsPerUser', 'screenBytesPerUser', 'socketsPerUser', 'requestsPerMinute']),
    ...under('limits', ['chatsPerUser', 'chatBytesPerUser', 'claudeProcessesPerUser']),
  ],
  sandbox: [
    ...under('sandbox', ['image', 'supervisorImage', 'memory', 'cpus', 'pids', 'network', 'user', 'runtime']),
    ...under('sandbox', ['workspace', 'workspaceRoot', 'docker.baseImage', 'sudo', 'entrypoint', 'setup', 'mounts']),
    ...under('sandbox.kubernetes', ['requests.cpus', 'requests.memory', 'storageClass', 'storageSize']),
    ...under('sandbox.kubernetes', ['ephemeralStorage', 'runtimeClass', 'nodeSelector', 'podAnnotations']),
    ...under('sandbox.kubernetes', ['tolerations', 'imagePullSecrets', 'imagePullPolicy']),
  ],
  restart: [
    'host',
    'port',
    'publicUrl',
    'trustedProxies',
    'previews',
    'tls',
    'auth',
    'secrets',
    ...under('sandbox', ['driver', 'supervisor', 'docker.host']),
    ...under('sandbox.kubernetes', ['namespace', 'kubeconfig', 'context']),
    ...under('gateway', ['apiKey', 'apiKeyFile', 'upstream', 'host', 'port', 'url']),
  ],
};

export const effectOf = (key: string): Effect =>
  (['now', 'sandbox'] as const).find((effect) => KEYS_BY_EFFECT[effect].includes(key)) ?? 'restart';
