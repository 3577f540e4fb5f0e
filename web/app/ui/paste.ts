// Tells pasted files from pasted text.

/** Cells from a spreadsheet come with a picture of themselves, and are meant as text. */
export const filesIn = ({ files, types }: DataTransfer): File[] =>
  types.includes('text/plain') && types.includes('text/html') ? [] : [...files];
