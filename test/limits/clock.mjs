// Loaded into a server, so that limits of days and minutes can be tried in seconds.
import { Socket } from 'node:net';

const { now } = Date;
Date.now = () => now() + Number(process.env.CLOCK_AHEAD_MS ?? 0);

// A socket's timeout of five minutes or more takes a second for each minute.
const { setTimeout } = Socket.prototype;
Socket.prototype.setTimeout = function (ms, listener) {
  return setTimeout.call(this, ms >= 300_000 ? ms / 60 : ms, listener);
};
