// Runs in the page. After each frame it reads what was drawn: xterm.js's rows, with any prediction laid over them.
(() => {
  const squeeze = (text) => text.replace(/\s/g, '');
  let line;

  function readFrame() {
    const rows = [...document.querySelectorAll('.xterm-rows > div')];
    const real = rows.map((row) => [...row.textContent.replaceAll('\u00a0', ' ')]);
    const shown = real.map((row) => [...row]);
    const guesses = [];
    for (const cell of document.querySelectorAll('.sandterm-prediction > *')) {
      const { left, top, width, height } = cell.getBoundingClientRect();
      const origin = rows[0].getBoundingClientRect();
      const [x, y] = [Math.round((left - origin.left) / width), Math.round((top - origin.top) / height)];
      shown[y][x] = cell.textContent;
      if (cell.tagName === 'U') guesses.push({ x, y, text: cell.textContent });
    }
    return { real, guesses, text: squeeze(shown.flat().join('')) };
  }

  function judge(watched, keyCount) {
    const { before, keys, guessed } = watched;
    const { real, guesses, text } = readFrame();
    for (const guess of guesses) {
      const name = JSON.stringify(guess);
      if (!guessed.has(name)) guessed.set(name, { ...guess, isRight: false });
    }
    for (const guess of guessed.values()) guess.isRight ||= (real[guess.y][guess.x] ?? ' ') === guess.text;
    for (const [index, key] of keys.slice(0, keyCount).entries()) {
      if (key.isDone) continue;
      // The first letters of a line may stand elsewhere on the screen already.
      const hasText = text.split(key.expected).length > before.split(key.expected).length;
      // A space leaves no text behind, so it counts only where it is drawn as a prediction, and is not timed.
      const isSpaceShown = guesses.at(index - keyCount)?.text === ' ';
      key.isInFrame ??= hasText && (!key.isSpace || isSpaceShown);
      key.isDone = hasText;
      if (hasText && !key.isSpace) key.ms = performance.now() - key.at;
    }
    if (squeeze(real.flat().join('')).includes(keys[keyCount - 1]?.expected)) watched.echoed = keyCount;
  }

  /** A task posted from an animation frame runs once that frame has been drawn. */
  function onFrame() {
    if (!line) return;
    const [watched, keyCount] = [line, line.keys.length];
    scheduler.postTask(() => judge(watched, keyCount), { priority: 'user-blocking' });
    requestAnimationFrame(onFrame);
  }

  const noteKey = ({ key, timeStamp }) => {
    if (!line || key.length > 1) return;
    line.typed += key;
    line.keys.push({ at: timeStamp, isSpace: key === ' ', expected: squeeze(line.typed) });
  };
  addEventListener('keydown', noteKey, { capture: true });

  globalThis.watchLine = () => {
    line = { before: readFrame().text, typed: '', keys: [], guessed: new Map() };
    requestAnimationFrame(onFrame);
  };
  globalThis.isLineEchoed = () => line.echoed === line.keys.length;
  globalThis.finishLine = () => {
    const guesses = [...line.guessed.values()];
    const { keys } = line;
    line = undefined;
    return { keys, guesses: guesses.length, wrong: guesses.filter(({ isRight }) => !isRight).length };
  };
})();
