// How many more terminals the kernel will give to containers.
import { readFileSync } from 'node:fs';

/** For ttyd's terminals, and for whatever else runs on the machine. */
const SPARE = 50;

const setting = (name: string) => Number(readFileSync(`/proc/sys/kernel/pty/${name}`, 'utf8'));

/** Each container has its own /dev/pts, but all count against one maximum, less a reserve for the host. */
export function terminalsThatFit(wanted: number): { count: number; why?: string } {
  const [max, reserve, used] = [setting('max'), setting('reserve'), setting('nr')];
  const room = max - reserve - used - SPARE;
  if (wanted <= room) return { count: wanted };
  const limit = `kernel.pty.max is ${max} and kernel.pty.reserve ${reserve}, so all containers share ${max - reserve} terminals`;
  return { count: room, why: `${limit}. ${wanted} do not fit; raise kernel.pty.max to run them all.` };
}
