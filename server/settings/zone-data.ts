// An image with no tz database takes a zone's name for UTC, so its programs get the zone's present offset.
import type { RunningSandbox } from '../sandbox/running.ts';

const HAS_DATABASE = ['sh', '-c', '[ -e "$TZDIR/Europe/Berlin" ] || [ -e /usr/share/zoneinfo/Europe/Berlin ]'];

/** As POSIX writes it, with the sign reversed. Node.js reads it only if the name before it is plain letters. */
function offsetOf(timeZone: string): string {
  const said = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'shortOffset' }).format();
  const [, sign, time = '0'] = /GMT([+-])([\d:]+)/.exec(said) ?? [];
  return time === '0' ? 'UTC0' : `LOC${sign === '+' ? '-' : '+'}${time}`;
}

/** For one run of a sandbox. */
export class ZoneData {
  private isMissing = false;
  private looking?: Promise<void>;

  constructor(private readonly sandbox: RunningSandbox) {}

  /** Looks once, or again after a failure. Never rejects. */
  async look(): Promise<void> {
    if (!this.sandbox.isolated) return;
    this.looking ??= this.sandbox.run({ argv: HAS_DATABASE }).then(
      ({ code }) => {
        this.isMissing = code === 1;
      },
      () => {
        this.looking = undefined;
      },
    );
    await this.looking;
  }

  /** The value of TZ. */
  spell(timeZone: string): string {
    return this.isMissing ? offsetOf(timeZone) : timeZone;
  }
}
