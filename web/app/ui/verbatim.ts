// The attributes of a field whose text a browser or a phone's keyboard must leave as it is typed.
export const VERBATIM = { autocomplete: 'off', autocapitalize: 'off', autocorrect: 'off', spellcheck: false } as const;
