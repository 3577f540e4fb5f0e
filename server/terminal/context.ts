// What all terminals share.
import type { Logger } from 'pino';
import type { MemoryBudget } from '../memory/budget.ts';
import type { Recordings } from '../recordings/recordings.ts';
import type { Floods, LastKey } from './pacer.ts';
import type { Screens } from './screens.ts';
import type { TerminalStore } from './store.ts';

export interface TerminalContext {
  screens: Screens;
  store: TerminalStore;
  memory: MemoryBudget;
  recordings: Recordings;
  lastKey: LastKey;
  floodsOf(userId: string): Floods;
  /** What `describe` gives may have changed. */
  onChange(userId: string): void;
  log: Logger;
}
