// What the server and a supervisor say to each other. docs/supervisor.md describes it.
// A running supervisor is never replaced, so a newer server must go on speaking to every older version.

export const VERSION = 1;
/** Inherited by every descendant, which is how one that left the process session is found. */
export const MARKER_VARIABLE = 'SANDTERM_TREE';
/** It exists in a container that was made with `sandbox.sudo`. */
export const SUDOERS_FILE = '/etc/sudoers.d/sandterm';
/** How many writers' counts one program keeps. The one who wrote longest ago is forgotten. */
export const MAX_MARKS = 256;
export const MAX_JOBS = 50;
export const MAX_COMMAND_CHARS = 200;

export interface Size {
  cols: number;
  rows: number;
}

/** What a program outlives: nothing, a server that is away for a while, or any. */
export type Life = 'link' | 'outlive' | 'persist';

export interface Tree {
  /** A whole marker, or the start of several. */
  marker: string;
  /** The first process, whose id is also that of the process session. */
  pid?: number;
  /** The start of the markers to leave alone. */
  spared?: string;
  /** Only this process group of it. */
  group?: number;
}

/** A process group, with the command line of its first process. */
export interface Job {
  pid: number;
  command: string;
}

export interface Launch {
  id: string;
  marker: string;
  life: Life;
  argv: string[];
  env: Record<string, string>;
  cwd: string;
  /** The commands that must exist. */
  needs: string[];
  /** Gives it a terminal in place of pipes. */
  size?: Size;
  /** The ports that it opens itself are not listed. Those of the commands that it runs are. */
  hidesPorts?: boolean;
}

/** The first message of each stream. */
export type Request =
  | ({ op: 'start'; window: number } & Launch)
  | { op: 'attach'; id: string; offset: number; window: number }
  | { op: 'end'; id: string }
  | { op: 'forget'; id: string }
  | { op: 'jobs'; id: string }
  | { op: 'endJob'; id: string; pid: number }
  | ({ op: 'endTree' } & Tree)
  | { op: 'dial'; host: string; port: number }
  | { op: 'listening'; markers?: string[] }
  | { op: 'listen'; port: number; maxConnections: number }
  | { op: 'accept'; port: number };

/** A writer, and its count after the bytes that this goes with. */
export type Mark = [writer: string, count: number];

export type Reply =
  | { type: 'attached'; pid: number; end: number; inputBytes: number; marks: Mark[] }
  | { type: 'refused'; why: 'cwd' | 'missing' | 'unknown' | 'failed'; detail: string }
  | { type: 'listening'; ports: { port: number; command: string }[] }
  | { type: 'jobs'; jobs: Job[] }
  | { type: 'done' };

/** On a program's stream, from the server. */
export type ProgramMessage = { type: 'resize'; size: Size } | { type: 'safe'; offset: number };
/** On a program's stream, from the supervisor: how much input it has had in all. */
export type Receipt = { type: 'received'; inputBytes: number };
export type InputNote = { mark?: Mark; end?: true };

/** On a program's stream, from the supervisor. A piece with no note is output. */
export type OutputNote =
  | { type: 'size'; size: Size }
  | { type: 'gap'; offset: number; size?: Size }
  | { type: 'errors' }
  | { type: 'exit'; code: number };

/** On stream 0. */
export type Ping = { type: 'ping'; outliveMs: number };
export type Report = { type: 'hello'; version: number; programs: string[] } | { type: 'pong'; memoryKills: number };
