// A run of the real Claude Code is recorded, and played to servers that die at any byte of its output or its input.

import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Chats } from '../../server/chat/chats.ts';
import { claudeCode, STREAM_JSON_FLAGS } from '../../server/chat/claude/backend.ts';
import { insertChat } from '../../server/chat/store.ts';
import { openDataFolder } from '../../server/data-folder.ts';
import { MemoryBudget } from '../../server/memory/budget.ts';
import { openDatabase } from '../../server/store/sqlite/open.ts';
import { claudeFromImage, startMockApi } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { storeOn } from '../support/store.ts';

const OWNER = { userId: 'owner', name: 'owner', credentialId: 'key' };
const MESSAGES = ['mock:bash touch 世界', 'mock:think héllo 🌍 again', 'mock:bash touch refused', 'mock:slow 20 0'];
const linesIn = (bytes: Buffer) => `${bytes}`.split('\n').slice(0, -1);

/** What a supervisor keeps of a program. Each piece of `output` came after that many lines of input. */
class Tape {
  input = Buffer.alloc(0);
  confirmed = 0;
  onInput = (_bytes) => {};
  pump = () => {};

  constructor(readonly output: { after: number; bytes: Buffer }[] = []) {}

  /** The link carries nothing past the cuts. */
  attach(offset: number, cuts) {
    expect(offset).toBeGreaterThanOrEqual(this.confirmed);
    const output = new PassThrough();
    this.pump = () => {
      const said = this.output.filter(({ after }) => after <= linesIn(this.input).length);
      const bytes = Buffer.concat(said.map((piece) => piece.bytes)).subarray(offset, cuts.output);
      offset += bytes.length;
      output.write(bytes);
    };
    const write = (bytes, { onReceived }) => {
      const taken = bytes.subarray(0, Math.max(0, cuts.input - this.input.length));
      this.input = Buffer.concat([this.input, taken]);
      this.onInput(taken);
      if (taken.length === bytes.length && !cuts.losesReceipts) onReceived();
    };
    const confirm = (safe) => {
      this.confirmed = safe;
    };
    const journal = { id: 'program', marks: new Map([['chat', this.input.length]]), write, confirm };
    return { journal, output, input: { writable: true } };
  }
}

async function serverOn(folder, db, tape: Tape, cuts = { output: Infinity, input: Infinity }) {
  const sandbox = {
    isolated: true,
    claims: new Set(),
    disk: { checkWritable() {} },
    whenSetUp: async () => {},
    activity: { hold: () => () => {}, noteOutput() {} },
    spawn: async () => tape.attach(0, cuts),
    whenReachable: async () => ({ resume: async (_, offset) => tape.attach(offset, cuts) }),
  };
  const parts = {
    ...folder,
    store: storeOn(db),
    saved: { instanceId: 'replay' },
    userSettings: { revision: () => 0 },
    credentials: { revokedAmong: async () => new Set() },
  };
  const chats = await Chats.load(
    parts,
    { driver: sandbox, of: () => sandbox, changes: { on() {} } },
    new MemoryBudget(),
    'docker',
    claudeCode,
  );
  chats.restore(await chats.findLeftovers());
  const conversation = await chats.load('owner', 'chat');
  return {
    conversation,
    async send() {
      for (const text of MESSAGES) conversation.send(OWNER, text, {});
      await conversation.recorder.saved();
    },
    /** Lets the bytes flow, and answers as the user. */
    async step() {
      tape.pump();
      await turn();
      for (const { requestId, input } of conversation.permissions.prompts.list()) {
        chats.answer(OWNER, { requestId, allow: !input.command.includes('refused') });
      }
    },
    async stored() {
      const { storedMessages, runs } = await conversation.chat.history.page();
      const messages = JSON.parse(`[${Buffer.concat(storedMessages)}]`).map((message) => ({
        ...message,
        id: 0,
        runId: 0,
        createdAt: 0,
      }));
      const input = linesIn(tape.input).map((line) => ({ ...JSON.parse(line), uuid: 0 }));
      return { messages, runs: runs.map((run) => ({ ...run, runId: 0 })), input };
    },
  };
}

withDocker('a recorded run', () => {
  test('is stored the same, and gets the same input, wherever its servers die', async () => {
    const home = mkdtempSync(join(tmpdir(), 'sandterm-'));
    const mock = await startMockApi('127.0.0.1');
    const env = { ...mock.env, HOME: home, PATH: '/usr/bin:/bin' };
    const flags = [...STREAM_JSON_FLAGS, '--permission-mode=default'];
    const claude = spawn(join(claudeFromImage(), 'claude'), flags, { cwd: home, env });
    onTestFinished(() => {
      vi.useRealTimers();
      claude.kill('SIGKILL');
      mock.close();
      rmSync(home, { recursive: true, force: true, maxRetries: 3 });
    });
    const folder = await openDataFolder({ dataDir: join(home, 'data'), env: {} });
    const settings = {
      title: '',
      cwd: home,
      model: null,
      permissionMode: 'default',
      allowedTools: [],
      sessionId: null,
    };
    const times = { createdAt: Date.now(), updatedAt: Date.now() };
    const record = {
      id: 'chat',
      userId: 'owner',
      driver: 'docker',
      backend: 'claude',
      ...settings,
      ...times,
    };
    await folder.store.write('owner', insertChat(record, false));
    await folder.store.close();
    const file = openDatabase(folder.config.dataDir);
    file.pragma('journal_mode = DELETE');
    const empty = file.serialize();
    file.close();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });

    const recording = new Tape();
    recording.onInput = (bytes) => claude.stdin.write(bytes);
    claude.stdout.on('data', (bytes) => recording.output.push({ after: linesIn(recording.input).length, bytes }));
    const first = await serverOn(folder, new Sqlite(empty), recording);
    await first.send();
    while (first.conversation.run) await first.step().then(() => sleep(5));
    const expected = await first.stored();
    expect(expected.runs.map(({ status }) => status)).toEqual(MESSAGES.map(() => 'success'));
    expect(expected.messages.filter(({ isDenied }) => isDenied)).toHaveLength(1);
    expect(expected.input.filter(({ type }) => type === 'user')).toHaveLength(MESSAGES.length);
    expect(expected.input.filter(({ response }) => response?.response.behavior)).toHaveLength(2);

    const death = fc.record({
      output: fc.noBias(fc.nat(recording.output.reduce((sum, { bytes }) => sum + bytes.length, 0))),
      input: fc.noBias(fc.nat(recording.input.length * 2)),
      steps: fc.nat(200),
      savesText: fc.boolean(),
      losesReceipts: fc.boolean(),
    });
    const property = fc.asyncProperty(fc.array(death, { minLength: 1, maxLength: 5 }), async (deaths) => {
      const tape = new Tape(recording.output);
      let db = new Sqlite(empty);
      for (const [index, cuts] of deaths.entries()) {
        const server = await serverOn(folder, db, tape, cuts);
        if (index === 0) await server.send();
        await turn();
        for (let step = 0; step < cuts.steps; step++) await server.step();
        if (cuts.savesText) vi.advanceTimersByTime(400);
        if (cuts.savesText) await server.conversation.recorder.settled();
        server.conversation.keeper.hasLetGo = true;
        vi.clearAllTimers();
        // A commit may be on its way to the database, or its answer on the way back.
        const left = db.serialize();
        db.close();
        db = new Sqlite(left);
      }
      const last = await serverOn(folder, db, tape);
      for (let step = 0; last.conversation.run && step < 1000; step++) await last.step();
      expect(await last.stored()).toEqual(expected);
      vi.clearAllTimers();
    });
    await fc.assert(property, { seed: 12, numRuns: 100 });
  });
});
