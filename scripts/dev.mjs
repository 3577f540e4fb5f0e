// Runs the server from source, restarting it on a change, and serves the page through Vite, which reloads it.
import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { createServer } from 'vite';

const SERVER_PORT = '7778';
const server = `http://127.0.0.1:${SERVER_PORT}`;
const page = 'http://localhost:5173';

const vite = await createServer({
  configFile: 'web/vite.config.ts',
  server: {
    port: 5173,
    strictPort: true,
    proxy: { '^/(api/|auth/|(ws|chat|events)(\\?|$))': { target: server, ws: true } },
  },
});
await vite.listen();

// Its own port and data folder leave a server that you use every day alone.
const flags = ['--port', SERVER_PORT, '--public-url', page, '--data-dir', resolve('node_modules/.cache/sandterm-dev')];
const watch = ['watch', '--clear-screen=false', 'server/cli/main.ts', '--no-open', ...flags, ...process.argv.slice(2)];
const child = spawn(process.execPath, ['node_modules/tsx/dist/cli.mjs', ...watch], { stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
child.on('exit', (code) => process.exit(code ?? 0));
