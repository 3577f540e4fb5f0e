import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe } from 'vitest';
import { conformance } from './conformance.ts';

describe('local', () => {
  const workspace = mkdtempSync(join(tmpdir(), 'sandterm-'));
  afterAll(() => rmSync(workspace, { recursive: true }));
  conformance(() => ({ driver: 'local', workspace }));
});
