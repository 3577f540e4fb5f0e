import { expect, test } from 'vitest';
import { isTyping } from '../../server/protocol/input-reports.ts';

test('focus and mouse motion are not typing; keys, clicks, the wheel and an empty frame are', () => {
  const typing = (frames) => frames.filter((frame) => isTyping(Buffer.from(frame, 'latin1')));
  expect(typing(['\x1b[I', '\x1b[O', '\x1b[<35;10;5M', '\x1b[<32;1;1M\x1b[O', '\x1b[MC\xff!'])).toEqual([]);
  const typed = ['', 'a', '\x1b', '\x1b[A', '\x1bOI', '\x1b[Ia', '\x1b[<0;1;1M', '\x1b[<64;1;1M', '\x1b[M !!'];
  expect(typing(typed)).toEqual(typed);
});
