// The link's bytes: frames of one type byte, a stream number, a length and a payload. Both ends use this file.

export const MESSAGE = 1;
export const DATA = 2;
export const CREDIT = 3;
export const CLOSE = 4;

const HEADER_BYTES = 9;
/** Room for the longest command line and environment that Linux takes. */
const MAX_PAYLOAD_BYTES = 4 * 1024 * 1024;

/** The other end broke the protocol, and nothing more that it says can be trusted. */
export class ProtocolError extends Error {}

export interface Frame {
  type: number;
  stream: number;
  payload: Buffer;
}

export function frameHeader(type: number, stream: number, length: number): Buffer {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt8(type, 0);
  header.writeUInt32BE(stream, 1);
  header.writeUInt32BE(length, 5);
  return header;
}

export class FrameReader {
  private chunks: Buffer[] = [];
  private length = 0;
  /** Nothing can be read before this much has come. */
  private wanted = HEADER_BYTES;

  /** The frames that this chunk completes, wherever the stream was cut. */
  *read(chunk: Buffer): Generator<Frame> {
    this.chunks.push(chunk);
    this.length += chunk.length;
    if (this.length < this.wanted) return;
    let rest = this.chunks.length === 1 ? chunk : Buffer.concat(this.chunks);
    for (this.wanted = HEADER_BYTES; rest.length >= HEADER_BYTES; this.wanted = HEADER_BYTES) {
      const [type, length] = [rest.readUInt8(0), rest.readUInt32BE(5)];
      if (type < MESSAGE || type > CLOSE) throw new ProtocolError(`a frame of the unknown type ${type}`);
      if (length > MAX_PAYLOAD_BYTES) throw new ProtocolError(`a frame of ${length} bytes`);
      this.wanted += length;
      if (rest.length < this.wanted) break;
      yield { type, stream: rest.readUInt32BE(1), payload: rest.subarray(HEADER_BYTES, this.wanted) };
      rest = rest.subarray(this.wanted);
    }
    this.chunks = rest.length ? [rest] : [];
    this.length = rest.length;
  }
}
