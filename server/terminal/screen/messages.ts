// What the main thread and an emulator worker say to each other.
import type { Size } from '../../protocol/terminal.ts';

/** `screen` leaves out the scrollback. */
export type Extent = 'screen' | 'all';

/** As `#rrggbb`. */
export interface Colors {
  foreground: string;
  background: string;
}

/** Carried out in order, for each terminal. */
export type Job =
  | { type: 'restore'; bytes: Uint8Array<ArrayBuffer> }
  | { type: 'write'; bytes: Uint8Array<ArrayBuffer> }
  | { type: 'resize'; size: Size }
  | { type: 'repaint'; extent: Extent }
  | { type: 'colors'; colors: Colors };

export type Request = { id: number } & (
  | Job
  | { type: 'open'; userId: string; size: Size; scrollback: number }
  | { type: 'hurry' }
  | { type: 'dispose' }
);

export type Report =
  | { type: 'restored' }
  | { type: 'consumed'; bytes: number; reply: string }
  | { type: 'weight'; bytes: number }
  | { type: 'title'; title: string }
  | { type: 'repaint'; bytes: Uint8Array }
  | { type: 'failure'; error: Error };

export interface Response {
  id: number;
  reports: Report[];
}
