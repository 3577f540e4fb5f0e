// Who has turned Web Push on in this browser. All its windows share that.
import { signal } from '@preact/signals';

export interface PushChoice {
  userId: string;
  showsText: boolean;
}

const KEY = `sandterm:${new URL('.', location.href).pathname}:push`;
const read = (): PushChoice | undefined => JSON.parse(localStorage.getItem(KEY) ?? 'null') ?? undefined;

export const pushChoice = signal(read());

export function savePushChoice(choice: PushChoice | undefined): void {
  if (choice) localStorage.setItem(KEY, JSON.stringify(choice));
  else localStorage.removeItem(KEY);
  pushChoice.value = choice;
}

addEventListener('storage', ({ key }) => {
  if (key === KEY || key === null) pushChoice.value = read();
});
