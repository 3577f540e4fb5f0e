// One socket of /ws: picks the protocol, finds or starts the terminal, and passes frames to it.

import type { Principal } from '../auth/credentials.ts';
import type { RequestRate } from '../auth/request-rate.ts';
import { SandtermError } from '../protocol/errors.ts';
import { checkFrame, describeIssue, readJsonFrame } from '../protocol/frames.ts';
import type { Peer } from '../protocol/socket.ts';
import {
  type TerminalClientFrame,
  TerminalClientFrameSchema,
  type TerminalQuery,
  TerminalQuerySchema,
} from '../protocol/terminal.ts';
import type { Audit } from '../store/audit.ts';
import { checkFrameSize, closeCodeOf } from './frames.ts';
import { SizeWait } from './size-wait.ts';
import { auditStart } from './start-audit.ts';
import type { Terminal } from './terminal.ts';
import type { Terminals } from './terminals.ts';
import { Viewer } from './viewer.ts';

export interface TerminalRequest {
  peer: Peer;
  principal: Principal;
  address: string;
  query: unknown;
}
interface Services {
  terminals: Terminals;
  audit: Audit;
  requestRate: RequestRate;
}

/** These count as requests. Typing never does. */
const COSTLY_FRAMES = new Set<Frame['type']>(['resize', 'colors', 'kill']);
const onlySharedTerminal = () => new SandtermError('FORBIDDEN', 'This link opens only the terminal that was shared.');
const sizeIn = ({ cols, rows }: TerminalQuery) => (cols && rows ? { cols, rows } : undefined);

function parseQuery(query: unknown): TerminalQuery {
  const result = TerminalQuerySchema.safeParse(query);
  if (!result.success) throw new SandtermError('INVALID_REQUEST', `Invalid query: ${describeIssue(result.error)}`);
  return result.data;
}

export async function servePlain({ terminals, audit }: Services, request: TerminalRequest): Promise<void> {
  const { peer, principal, address } = request;
  let start: ReturnType<typeof auditStart> | undefined;
  try {
    const query = parseQuery(request.query);
    start = auditStart(audit, principal, { profile: query.profile, protocol: 'plain', address });
    if (principal.share) throw onlySharedTerminal();
    if (query.terminal) throw new SandtermError('INVALID_REQUEST', 'Attaching needs the subprotocol sandterm.v1.');
    await terminals.runPlain(peer, principal.userId, start.started, query.profile, sizeIn(query));
  } catch (error) {
    start?.failed(error);
    const told = peer.report(error);
    peer.close(closeCodeOf(told), told.message);
  }
}

export function serveV1({ terminals, audit, requestRate }: Services, request: TerminalRequest): void {
  const { peer, principal, address } = request;
  const { userId, name, share, credentialId } = principal;
  const viewer = new Viewer(peer, { name, guest: !!share, readOnly: share?.writable === false, address });
  const sizeWait = new SizeWait();
  const create = (profile = terminals.profiles.defaultNameOf(userId)) => {
    try {
      const terminal = terminals.create(userId, profile, viewer.wantedSize ? undefined : sizeWait.begin());
      const { started, failed } = auditStart(audit, principal, { terminal: terminal.record.id, profile, address });
      terminal.started.then(started, failed);
      return terminal;
    } catch (error) {
      auditStart(audit, principal, { profile, address }).failed(error);
      throw error;
    }
  };

  try {
    const query = parseQuery(request.query);
    if (share && query.terminal !== share.terminalId) throw onlySharedTerminal();
    viewer.wantedSize = sizeIn(query);
    viewer.showsRecording = query.shows === 'recording';
    // A guest cannot take the place of one of the owner's clients.
    const client = query.client && `${share ? credentialId : userId} ${query.client}`;
    // A client that lost its socket before it learned the id gets the terminal that it already started.
    const existing =
      query.terminal === undefined
        ? terminals.list(userId).find(({ audience }) => client && audience.input.knows(client))
        : terminals.get(userId, query.terminal);
    const terminal = existing ?? create(query.profile);
    terminal.attach(viewer, client);
    peer.refuseLargeFrames(() => terminal.audience.input.refusalOf(peer));
    const obey = (frame: Frame) => {
      apply(frame, terminal, viewer);
      if (frame.type === 'resize') sizeWait.end();
      if (frame.type === 'kill') audit.record(principal, 'terminal.end', { terminal: terminal.record.id });
    };
    peer.onMessage(
      (data, isBinary) => {
        const frame = readFrame(data, isBinary);
        return COSTLY_FRAMES.has(frame.type) ? requestRate.count(principal).then(() => obey(frame)) : obey(frame);
      },
      (error) => {
        const { code, message } = peer.report(error);
        viewer.tell({ type: 'error', code, message });
      },
    );
    if (!existing) return;
    const { id, profile } = terminal.record;
    const action = share ? 'share.open' : 'terminal.attach';
    // After the repaint is on its way, since a commit waits for the disk.
    setImmediate(() => audit.record(principal, action, { terminal: id, profile, address }));
  } catch (error) {
    viewer.refuse(error);
  }
}

type Frame = TerminalClientFrame | { type: 'input'; data: Uint8Array };

function readFrame(data: Uint8Array, isBinary: boolean): Frame {
  checkFrameSize(data);
  return isBinary ? { type: 'input', data } : checkFrame(TerminalClientFrameSchema, readJsonFrame(data));
}

function apply(frame: Frame, terminal: Terminal, viewer: Viewer): void {
  if (frame.type === 'ack') return viewer.ack(frame.bytes);
  if (frame.type === 'ping') return terminal.audience.answerPing(viewer);
  if (viewer.identity.readOnly) throw new SandtermError('READ_ONLY', 'This link is view-only.');
  if (frame.type === 'input') {
    return terminal.type(viewer, typeof frame.data === 'string' ? Buffer.from(frame.data) : frame.data);
  }
  if (frame.type === 'resize') {
    viewer.wantedSize = { cols: frame.cols, rows: frame.rows };
    return terminal.fit();
  }
  if (frame.type === 'colors')
    return terminal.setColors({ foreground: frame.foreground, background: frame.background });
  if (viewer.identity.guest) throw new SandtermError('FORBIDDEN', 'Only its owner can end a shared terminal.');
  void terminal.kill();
}
