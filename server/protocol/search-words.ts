// What counts as the same word in a search, for the server's index and the page's highlights alike.
// A change here needs a migration that empties `messageWords` and fills `unindexedMessages` again.

export const MAX_QUERY_CHARS = 200;
/** Longer words are told apart by this much of their start. */
export const MAX_WORD_CHARS = 64;

/** The accents of Latin, Greek and Cyrillic, and the points of Hebrew and Arabic. Later scripts spell with their marks. */
const ACCENT = /(?=\p{Mn})[\u02ff-\u06ff]/gu;
/** Those that Unicode does not take apart. */
const PLAIN_LETTERS: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ı: 'i', ς: 'σ' };
const ODD_LETTER = new RegExp(`[${Object.keys(PLAIN_LETTERS).join('')}]`, 'g');
const NOT_ASCII = /[^ -~\t\r\n]/;
const LETTER = String.raw`[\p{L}\p{N}\p{M}]`;
/** Scripts in which spaces do not part the words. */
const UNSPACED = `[${['Han', 'Hira', 'Kana', 'Hang', 'Thai', 'Lao', 'Khmr', 'Mymr'].map((name) => `\\p{sc=${name}}`).join('')}ー]`;
const SPACED = `(?:(?!${UNSPACED})${LETTER})`;
const PIECE = new RegExp(`((?:(?=${LETTER})${UNSPACED})+)|${SPACED}+`, 'gu');

/** In lower case, without accents. */
export function fold(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  const bare = text.normalize('NFKD').toLowerCase().replace(ACCENT, '');
  return bare.replace(ODD_LETTER, (letter) => PLAIN_LETTERS[letter] as string).normalize('NFC');
}

/** In an unspaced script, each pair of neighbours is a word. So is each character, in a message or when it stands alone. */
export function wordsOf(text: string, source: 'message' | 'query'): string[] {
  const words = new Set<string>();
  for (const [piece, unspaced] of fold(text).matchAll(PIECE)) {
    if (!unspaced) words.add(piece.length > MAX_WORD_CHARS ? [...piece].slice(0, MAX_WORD_CHARS).join('') : piece);
    const characters = unspaced ? [...unspaced] : [];
    for (const [index, character] of characters.entries()) {
      if (source === 'message' || characters.length === 1) words.add(character);
      if (index) words.add(characters[index - 1] + character);
    }
  }
  return [...words];
}

/** A word of the query also finds the longer words that begin with it, unless it is one character. */
export const isPrefix = (word: string): boolean => [...word].length > 1;

/** Finds any of a query's words in folded text. There must be at least one. */
export function patternOf(words: string[]): RegExp {
  const isSpaced = new RegExp(`^${SPACED}`, 'u');
  // The word comes first, since looking behind at every character is many times slower.
  const find = (word: string) =>
    isSpaced.test(word) ? `${word}(?<!${SPACED}${word})${isPrefix(word) ? '' : `(?!${SPACED})`}` : word;
  return new RegExp(words.map(find).join('|'), 'gu');
}

/** The start and end of each match in a short text that is not folded. */
export function matchesIn(text: string, pattern: RegExp): [start: number, end: number][] {
  const origins: number[] = [];
  let folded = '';
  for (const { 0: character, index } of text.matchAll(/.[\p{M}\u1160-\u11ff\uff9e\uff9f]*/gsu)) {
    folded += fold(character);
    while (origins.length < folded.length) origins.push(index);
  }
  const origin = (index: number) => origins[index] ?? text.length;
  return [...folded.matchAll(pattern)].map(({ 0: match, index }) => [origin(index), origin(index + match.length)]);
}
