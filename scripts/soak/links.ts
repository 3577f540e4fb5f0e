// Cuts and stalls users' sockets at random.
import type { User } from './user.ts';

/** The same seed gives the same numbers, from 0 up to 1 (Park and Miller). */
export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export function troubleLinks(users: User[], random: () => number, { everyMs, longestStallMs }) {
  const counts = { cut: 0, stalled: 0 };
  const timer = setInterval(() => {
    const sockets = users.flatMap((user) => user.sockets);
    const socket = sockets[Math.floor(random() * sockets.length)];
    if (!socket) return;
    if (random() < 0.5) {
      counts.cut++;
      return socket.terminate();
    }
    counts.stalled++;
    socket.pause();
    setTimeout(() => socket.resume(), random() * longestStallMs).unref();
  }, everyMs);
  return { counts, stop: () => clearInterval(timer) };
}
