// What a load row is given, and what it returns.
import type { Finding } from './report.ts';
import type { LoadedServer } from './server.ts';

export interface Scale {
  /** Of the full size. */
  share: number;
  /** Shortens the waits too, so its figures mean nothing. */
  isQuick: boolean;
}
export interface Outcome {
  findings: Finding[];
  /** A reading that needs minutes of rest. The next rows run meanwhile, on servers of their own. */
  later?: Promise<Finding>;
}
/** `untouched` stands for the start: a server that has just started still holds tens of megabytes that it soon frees. */
export type Row = (server: LoadedServer, scale: Scale, untouched: LoadedServer) => Promise<Outcome>;

export const scaled = (full: number, { share }: Scale): number => Math.max(1, Math.round(full * share));
export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString('en')} ${count === 1 ? one : many}`;
