// Cloning a repository: the form, git's progress and questions, and the way into the new folder.

import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { FOLDER_PROFILE_PREFIX, folderFor, MAX_CLONE_FOLDER_CHARS, type SetupJob } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { openChatIn } from '../shell/commands.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { ignoreRestOfDoubleClick } from '../ui/double-click.ts';
import { notifyError } from '../ui/notices.tsx';
import { VERBATIM } from '../ui/verbatim.ts';
import { ask, JobOutput, JobState } from './parts.tsx';
import { isNews } from './SetupStatus.tsx';

const TITLE = 'Clone a repository';

interface Draft {
  url: string;
  folder: string;
}

/** `autofocus` works only as a dialog opens, and these come later. */
function useFocus<Element extends HTMLElement>(selector: string) {
  const parent = useRef<Element>(null);
  useLayoutEffect(() => parent.current?.querySelector<HTMLElement>(selector)?.focus(), []);
  return parent;
}

export function CloneDialog({ host, onClose }: { host: Host; onClose(): void }) {
  const job = host.events.setup.value?.jobs.find((each) => each.kind === 'clone' && isNews(each));
  const [draft, setDraft] = useState<Draft>({ url: job?.state === 'done' ? '' : (job?.url ?? ''), folder: '' });
  const close = () => {
    if (job && job.state !== 'running') ask(host, 'clone/dismiss');
    onClose();
  };
  const open = (land: (folder: string) => void) => () => {
    ignoreRestOfDoubleClick();
    close();
    // Once the dialog has given the focus back.
    setTimeout(land, 0, job?.folder);
  };
  return (
    <Dialog title={TITLE} onClose={close}>
      <div class="setup-job">
        {job && <JobState job={job} />}
        {job && <JobOutput host={host} job={job} />}
        {job?.state === 'running' && <Progress host={host} job={job} />}
        {job?.state === 'done' && (
          <Landing
            onChat={open(openChatIn)}
            onTerminal={open((folder) => host.openTerminal(FOLDER_PROFILE_PREFIX + folder))}
          />
        )}
        {job?.state !== 'running' && job?.state !== 'done' && <Form host={host} draft={draft} onDraft={setDraft} />}
      </div>
    </Dialog>
  );
}

function Form({ host, draft, onDraft }: { host: Host; draft: Draft; onDraft(draft: Draft): void }) {
  const [problem, setProblem] = useState('');
  const form = useFocus<HTMLFormElement>('input');
  // Hosts offer the whole command to copy.
  const url = draft.url.trim().replace(/^git clone\s+/, '');
  const submit = (event: Event) => {
    event.preventDefault();
    ignoreRestOfDoubleClick();
    setProblem('');
    const body = { url, folder: draft.folder.trim() || undefined };
    host.api.request('POST', 'api/clone', { body }).catch((error: Error) => setProblem(error.message));
  };
  const field = (name: keyof Draft) => ({
    ...VERBATIM,
    value: draft[name],
    onInput: (event: { currentTarget: HTMLInputElement }) => onDraft({ ...draft, [name]: event.currentTarget.value }),
  });
  return (
    <form ref={form} class="setup-form" onSubmit={submit}>
      <label>
        Repository
        <input {...field('url')} inputMode="url" placeholder="https://example.com/team/app.git" required autofocus />
      </label>
      <label>
        Folder, in {host.me.sandbox?.workspace}
        <input {...field('folder')} placeholder={folderFor(url)} maxLength={MAX_CLONE_FOLDER_CHARS} />
      </label>
      {problem && (
        <p class="error" role="alert">
          {problem}
        </p>
      )}
      <div class="setup-actions">
        <Button variant="primary" type="submit">
          Clone
        </Button>
      </div>
    </form>
  );
}

function Progress({ host, job: { question, tail = '' } }: { host: Host; job: SetupJob }) {
  const cancel = <Button onClick={() => ask(host, 'clone/cancel')}>Cancel</Button>;
  if (question) return <Question key={question.text} host={host} question={question} cancel={cancel} />;
  const percent = /(\d+)% .*\n?$/.exec(tail)?.[1];
  return (
    <div class="setup-actions">
      {percent && <progress aria-label="Progress of this step" max={100} value={Number(percent)} />}
      {cancel}
    </div>
  );
}

function Question(props: { host: Host; question: NonNullable<SetupJob['question']>; cancel: preact.VNode }) {
  const { host, question, cancel } = props;
  const form = useFocus<HTMLFormElement>('input');
  const id = useId();
  const submit = (event: Event) => {
    event.preventDefault();
    const body = { question: question.text, answer: form.current?.querySelector('input')?.value };
    // A second Enter finds the question answered.
    host.api
      .request('POST', 'api/setup/clone/answer', { body })
      .catch((error) => error.code === 'CONFLICT' || notifyError(error));
  };
  return (
    <form ref={form} class="setup-form" onSubmit={submit}>
      <label for={id}>{question.text}</label>
      {question.isSecret ? (
        <input id={id} {...VERBATIM} type="password" autofocus />
      ) : (
        <input id={id} {...VERBATIM} autofocus />
      )}
      <div class="setup-actions">
        {cancel}
        <Button variant="primary" type="submit">
          Answer
        </Button>
      </div>
    </form>
  );
}

function Landing({ onChat, onTerminal }: { onChat(): void; onTerminal(): void }) {
  return (
    <div ref={useFocus<HTMLDivElement>('.primary')} class="setup-actions">
      <Button icon="chat" onClick={onChat}>
        Open a chat there
      </Button>
      <Button variant="primary" icon="terminal" onClick={onTerminal} autofocus>
        Open a terminal there
      </Button>
    </div>
  );
}
