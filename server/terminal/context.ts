// What all terminals share.
import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import type { Recordings } from '../recordings/recordings.ts';
import type { LastKey } from './pacer.ts';
import type { EmulatorPool } from './screen/pool.ts';
import type { ScreenBudget } from './screen-budget.ts';
import type { TerminalStore } from './store.ts';

export interface TerminalContext {
  pool: EmulatorPool;
  store: TerminalStore;
  memory: MemoryBudget;
  recordings: Recordings;
  settings: Config['terminals'];
  lastKey: LastKey;
  budgetOf(userId: string): ScreenBudget;
  /** What `describe` gives may have changed. */
  onChange(userId: string): void;
  log: Logger;
}
