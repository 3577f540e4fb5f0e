// Loaded into a server, so that limits of days and minutes can be tried in seconds.
import { Socket } from 'node:net';
import { Dispatcher } from 'undici';

const { now } = Date;
Date.now = () => now() + Number(process.env.CLOCK_AHEAD_MS ?? 0);

// A socket's or a request's timeout of five minutes or more takes a second for each minute.
const shortened = (ms) => (ms >= 300_000 ? ms / 60 : ms);
const { setTimeout } = Socket.prototype;
Socket.prototype.setTimeout = function (ms, listener) {
  return setTimeout.call(this, shortened(ms), listener);
};
const { request } = Dispatcher.prototype;
Dispatcher.prototype.request = function (options, callback) {
  const timeouts = { headersTimeout: shortened(options.headersTimeout), bodyTimeout: shortened(options.bodyTimeout) };
  return request.call(this, { ...options, ...timeouts }, callback);
};
