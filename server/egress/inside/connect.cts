// Runs in the sandbox, as ssh's ProxyCommand: joins its input and output to HOST PORT.
import tunnel = require('./tunnel.cjs');

const [host = '', port] = process.argv.slice(2);

function fail(error: Error | null): never {
  console.error(error?.message);
  process.exit(1);
}

tunnel(host, Number(port), (error, socket) => {
  if (!socket) fail(error);
  process.stdin.pipe(socket).on('error', fail).pipe(process.stdout);
  socket.on('close', () => process.stdin.destroy());
});
