// The models and modes that an agent offers, in the chat's terms.
import type { PermissionMode } from '../../protocol/chat.ts';
import { MODEL_NAME } from '../../protocol/chat-constants.ts';
import { DEFAULT_MODEL, type Offer } from '../backend.ts';
import type { SessionAnswer } from './frames.ts';

export interface Selector {
  /** Missing for the modes of an agent that has no config options, which `session/set_mode` sets. */
  configId?: string;
  /** Unknown while a change is under way. */
  current?: string;
  options: { value: string; name: string }[];
}
export interface Choices {
  model?: Selector;
  mode?: Selector;
}

/** The protocol fixes no names for modes. These are the ones in use. */
const MODES_BY_NAME = new Map<string, PermissionMode>([
  ['plan', 'plan'],
  ['acceptedits', 'acceptEdits'],
  ['autoedit', 'acceptEdits'],
]);
/** The default is not called "Ask first": the agent's own settings decide whether it asks. */
const MODE_NAMES = { default: 'Default mode', acceptEdits: 'Accept edits', plan: 'Plan' } as const;

export const modeOf = (value: string): PermissionMode =>
  MODES_BY_NAME.get(value.toLowerCase().replace(/[-_]/g, '')) ?? 'default';

/** Only those that the answer has. */
export function choicesIn({ configOptions = [], modes }: SessionAnswer): Choices {
  const choices: Choices = {};
  if (modes) {
    const options = modes.availableModes.map(({ id, name }) => ({ value: id, name }));
    choices.mode = { current: modes.currentModeId, options };
  }
  for (const kind of ['model', 'mode'] as const) {
    const option = configOptions.find(({ category, id }) => (category ?? id) === kind);
    if (option) choices[kind] = { configId: option.id, current: option.currentValue, options: option.options };
  }
  return choices;
}

export function offerOf({ model, mode }: Choices, takesImages: boolean): Offer {
  const models = (model?.options ?? []).filter(({ value }) => MODEL_NAME.test(value) && value !== DEFAULT_MODEL);
  const modes = new Set<PermissionMode>(['default', ...(mode?.options ?? []).map(({ value }) => modeOf(value))]);
  return {
    models: models.map(({ value, name }) => ({ id: value, name })),
    modes: [...modes].map((id) => ({ id, name: MODE_NAMES[id] })),
    features: takesImages ? ['images'] : [],
  };
}
