// Prints a chat's events as they come.
import { stripVTControlCharacters } from 'node:util';
import type { ChatMessage, RunOutcome, ServerMessage } from '../../protocol/chat.ts';
import type { ChatConsole } from './console.ts';

const RESULT_LINES = 4;
const RESULT_LINE_CHARS = 200;

function preview(text: string): string {
  const lines = stripVTControlCharacters(text).trim().split('\n');
  const more = lines.length > RESULT_LINES ? [`… ${lines.length - RESULT_LINES} more lines`] : [];
  return [...lines.slice(0, RESULT_LINES), ...more].map((line) => `    ${line.slice(0, RESULT_LINE_CHARS)}`).join('\n');
}

function summary({ status, durationMs = 0, costUsd }: RunOutcome): string {
  const facts = [`${(durationMs / 1000).toFixed(1)} s`, ...(costUsd ? [`$${costUsd.toFixed(4)}`] : [])];
  return `[${status === 'success' ? 'done' : status}: ${facts.join(', ')}]`;
}

export class Transcript {
  private hasStreamed = false;

  constructor(private readonly screen: ChatConsole) {}

  show(event: ServerMessage): void {
    const { screen } = this;
    switch (event.type) {
      case 'stream.text':
        if (!this.hasStreamed) screen.endLine();
        this.hasStreamed = true;
        return screen.write(event.delta);
      case 'stream.reset':
        this.hasStreamed = false;
        return screen.print('[the reply starts again]', 'dim');
      case 'run.status':
        return screen.print(event.message, 'dim');
      case 'message.replaced':
        return screen.print('[The agent took back a part of the reply above]', 'dim');
      case 'message.added':
        return this.showMessage(event.message);
      case 'run.finished':
        this.hasStreamed = false;
        return screen.print(summary(event), 'dim');
    }
  }

  private showMessage({ role, text, toolName, isError }: ChatMessage): void {
    const { screen } = this;
    if (role === 'assistant') {
      screen.print(this.hasStreamed ? '' : text);
      this.hasStreamed = false;
    }
    if (role === 'tool_use') screen.print(`* ${toolName}: ${text}`, 'dim');
    if (role === 'tool_result' && text.trim()) screen.print(preview(text), isError ? 'red' : 'dim');
    if (role === 'system' || role === 'error') screen.print(text, role === 'error' ? 'red' : 'dim');
  }
}
