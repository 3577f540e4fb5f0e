// Reading key events the same way on every layout and input method.

/** Safari ends a composition before it reports the key that did so, and marks that key only by its code. */
export const isImeKey = (event: KeyboardEvent): boolean => event.isComposing || event.keyCode === 229;

/** In lower case. On a layout without Latin letters, a key goes by its place. */
export const keyName = ({ key = '', code }: KeyboardEvent): string =>
  (/^[^ -~]$/.test(key) ? code.replace('Key', '') : key).toLowerCase();
