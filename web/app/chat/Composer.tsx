// The box in which a message is written, with its images, the model and the mode.
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { IMAGE_TYPES, MAX_IMAGES_PER_MESSAGE } from '../../client/chat-protocol.ts';
import { isImeKey } from '../../client/key-events.ts';
import { isTouch } from '../preferences.ts';
import { Button } from '../ui/Button.tsx';
import { filesIn } from '../ui/paste.ts';
import { Choices } from './Choices.tsx';
import type { Desk } from './desk.ts';
import { readImage, roomBeside } from './images.ts';
import { ContextMeter } from './progress/ContextMeter.tsx';
import { Recall } from './recall.ts';
import { StopButton, stopRun } from './StopButton.tsx';
import { useSuggestions } from './Suggestions.tsx';
import { Thumbnail } from './Thumbnail.tsx';

export async function attach(desk: Desk, files: File[]): Promise<void> {
  const chatId = desk.chatId.value;
  const { name, features } = desk.backend.value;
  if (files.length && desk.overview.value.backends && !features.includes('images'))
    return desk.host.notify(`${name} takes no images.`);
  for (const file of files) {
    const image = await readImage(file, roomBeside(desk.drafts.of(chatId).images)).catch(desk.report);
    const { images } = desk.drafts.of(chatId);
    if (images.length >= MAX_IMAGES_PER_MESSAGE) {
      return desk.host.notify(`A message holds at most ${MAX_IMAGES_PER_MESSAGE} images.`);
    }
    if (image) desk.drafts.change(chatId, { images: [...images, image] });
  }
}

export function Composer({ desk }: { desk: Desk }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const chatId = desk.chatId.value;
  const { text, images } = desk.drafts.of(chatId);
  const state = desk.chat.value?.state;
  const { name, features } = desk.backend.value;
  const isRunning = state === 'running' || state === 'waiting';
  const canSend = (!!text.trim() || images.length > 0) && state !== 'terminal' && !desk.isCreating.value;
  const suggestions = useSuggestions(desk, box);
  const recall = useMemo(() => new Recall(desk, chatId), [chatId]);

  useLayoutEffect(() => {
    if (desk.focusRequests.value > 0) box.current?.focus();
  }, [desk.focusRequests.value]);

  const send = () => {
    if (canSend) void desk.send();
    box.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (isImeKey(event)) return;
    if (suggestions.press(event)) return event.preventDefault();
    // A soft keyboard has no Shift+Enter, so its Enter makes a new line.
    const sends = event.key === 'Enter' && !event.shiftKey && (!isTouch.value || event.ctrlKey || event.metaKey);
    const firstControl = box.current
      ?.closest('.chat-foot')
      ?.querySelector<HTMLElement>('.chat-prompt :is(section, input)');
    if (sends) send();
    else if (event.key === 'Escape' && isRunning) stopRun(desk);
    else if (event.key === 'ArrowUp' && !text && firstControl) firstControl.focus();
    else if (!recall.press(event, box.current as HTMLTextAreaElement)) return;
    event.preventDefault();
  };
  const onPaste = (event: ClipboardEvent) => {
    const files = event.clipboardData ? filesIn(event.clipboardData) : [];
    if (!files.length) return;
    event.preventDefault();
    void attach(desk, files);
  };
  const remove = (index: number) => {
    desk.drafts.change(chatId, { images: images.toSpliced(index, 1) });
    desk.focusAfterAction();
  };

  return (
    <div class="chat-composer">
      {suggestions.view}
      {images.length > 0 && (
        <div class="chat-images">
          {images.map((image, index) => (
            <span key={index}>
              <Thumbnail image={image} />
              <Button icon="close" label="Remove the image" onClick={() => remove(index)} />
            </span>
          ))}
        </div>
      )}
      <div class="chat-box" data-text={text}>
        <textarea
          ref={box}
          rows={1}
          dir="auto"
          aria-label="Message"
          placeholder={isRunning ? 'Queue another message' : `Message ${name}`}
          value={text}
          {...suggestions.boxProps}
          onInput={({ currentTarget }) => {
            desk.drafts.change(chatId, { text: currentTarget.value });
            suggestions.noteTyping(currentTarget);
          }}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
        />
      </div>
      <div class="chat-controls">
        {features.includes('images') && (
          <Button icon="image" label="Attach images" onClick={() => picker.current?.click()} />
        )}
        <input
          ref={picker}
          type="file"
          hidden
          multiple
          accept={IMAGE_TYPES.join()}
          onChange={({ currentTarget }) => {
            void attach(desk, [...(currentTarget.files ?? [])]);
            currentTarget.value = '';
          }}
        />
        <Choices desk={desk} />
        <span class="spacer" />
        <ContextMeter desk={desk} />
        <StopButton desk={desk} />
        {(canSend || !isRunning) && (
          <Button
            variant="primary"
            icon="arrowUp"
            label={isRunning ? 'Queue' : 'Send'}
            disabled={!canSend}
            onClick={send}
          />
        )}
      </div>
    </div>
  );
}
