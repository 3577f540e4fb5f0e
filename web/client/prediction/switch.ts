// Turns predictive echo on and off, by the setting and the measured delay. The rest of it loads when first needed.
import type { Terminal } from '@xterm/xterm';
import type { Echo } from './echo.ts';

export type PredictiveEcho = 'auto' | 'on' | 'off';

/** Round trips. They are apart, so that a link near one of them does not switch back and forth. */
const SLOW_ABOVE_MS = 60;
const FAST_BELOW_MS = 30;
/** This many in a row must agree, since a busy page also makes an answer late. */
const SAMPLES = 3;

export class Delay {
  isSlow = false;
  private samples: number[] = [];

  note(roundTripMs: number): void {
    this.samples = [...this.samples, roundTripMs].slice(-SAMPLES);
    if (this.samples.length < SAMPLES) return;
    if (Math.min(...this.samples) > SLOW_ABOVE_MS) this.isSlow = true;
    else if (Math.max(...this.samples) < FAST_BELOW_MS) this.isSlow = false;
  }
}

export class EchoSwitch {
  echo?: Echo;
  private readonly delay = new Delay();
  private mode: PredictiveEcho = 'off';
  private hasTyped = false;

  constructor(private readonly terminal: Terminal) {}

  set(mode: PredictiveEcho): void {
    if (!['auto', 'on', 'off'].includes(mode)) throw new TypeError(`predictiveEcho is auto, on or off, not ${mode}.`);
    this.mode = mode;
    this.update();
  }

  type(bytes: Uint8Array): void {
    this.hasTyped = true;
    this.echo?.type(bytes);
    this.update();
  }

  noteRoundTrip(ms: number): void {
    this.delay.note(ms);
    if (this.echo) this.update();
  }

  private get isWanted(): boolean {
    return this.mode === 'on' || (this.mode === 'auto' && this.delay.isSlow && this.hasTyped);
  }

  private update(): void {
    if (!this.isWanted) {
      this.echo?.dispose();
      this.echo = undefined;
    } else if (!this.echo) {
      import('./echo.ts').then(
        ({ Echo }) => {
          if (this.isWanted) this.echo ??= new Echo(this.terminal);
        },
        // The terminal works without it.
        () => {},
      );
    }
  }
}
