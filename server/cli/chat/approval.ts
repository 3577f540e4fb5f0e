// Puts a permission request to the person at the terminal: a command, an edit, a plan or a question.
import { type PermissionRequest, type QuestionsInput, QuestionsInputSchema } from '../../protocol/chat.ts';
import { COMMAND_TOOL, EDIT_TOOL, PLAN_TOOL, QUESTION_TOOL, WRITE_TOOL } from '../../protocol/chat-constants.ts';
import type { ChatConsole } from './console.ts';

interface Answer {
  allow: boolean;
  always?: boolean;
  acceptRules?: boolean;
  answers?: Record<string, string>;
}

const marked = (mark: string, text: string) => text.replace(/\n$/, '').replace(/^/gm, mark);

/** Nothing is cut short: what is approved is what was shown. */
function show(screen: ChatConsole, agent: string, { toolName, input }: PermissionRequest): void {
  const { command, file_path, old_string, new_string, content, replace_all, plan } = input;
  if (toolName === PLAN_TOOL) return screen.print(`${agent}'s plan:\n${marked('  ', `${plan || '(see above)'}`)}`);
  screen.print(`${agent} wants to use ${toolName}:`, 'bold');
  if (toolName === COMMAND_TOOL) return screen.print(marked('  $ ', `${command}`));
  if (toolName !== EDIT_TOOL && toolName !== WRITE_TOOL)
    return screen.print(marked('  ', JSON.stringify(input, null, 2)));
  screen.print(`  ${file_path}${replace_all ? ' (every match)' : ''}`);
  if (old_string) screen.print(marked('  - ', `${old_string}`), 'red');
  screen.print(marked('  + ', `${new_string ?? content}`), 'green');
}

async function answerQuestions(screen: ChatConsole, { questions }: QuestionsInput, signal: AbortSignal) {
  const answers: Record<string, string> = {};
  for (const { question, options, multiSelect } of questions) {
    screen.print(question, 'bold');
    for (const [index, { label, description, preview }] of options.entries()) {
      screen.print(`  ${index + 1}. ${label}${description ? `: ${description}` : ''}`);
      if (preview) screen.print(marked('       ', preview), 'dim');
    }
    const line = await screen.readAnswer(`${multiSelect ? 'Numbers' : 'A number'}, or your own words: `, signal);
    if (line === undefined) return { allow: false };
    const labels = (line.match(/[^\s,]+/g) ?? []).map((word) => options[Number(word) - 1]?.label);
    answers[question] = labels.every(Boolean) ? labels.join(', ') : line;
  }
  return { allow: true, answers };
}

/** The end of the input is a no. */
export async function askApproval(
  screen: ChatConsole,
  agent: string,
  request: PermissionRequest,
  signal: AbortSignal,
): Promise<Answer> {
  const questions = request.toolName === QUESTION_TOOL && QuestionsInputSchema.safeParse(request.input).data;
  if (questions) return answerQuestions(screen, questions, signal);
  show(screen, agent, request);
  const isPlan = request.toolName === PLAN_TOOL;
  if (request.reason && !isPlan) screen.print(request.reason, 'bold');
  const rules = request.suggestedRules?.join(', ');
  if (rules) screen.print(`Suggested rule: ${rules}`, 'dim');
  const lasting = request.reason ? '' : `${rules ? ', r to keep that rule' : ''}, or a for always`;
  const question = isPlan ? 'Go ahead? [y/n] ' : `Allow? [y/n${lasting}] `;
  for (;;) {
    const word = ((await screen.readAnswer(question, signal)) ?? 'n').trim().toLowerCase();
    if (rules && word === 'r') return { allow: true, acceptRules: true };
    if (/^(y|yes|n|no|a|always)$/.test(word)) return { allow: !word.startsWith('n'), always: word.startsWith('a') };
  }
}
