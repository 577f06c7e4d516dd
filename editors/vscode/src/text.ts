// Small helpers for wording, and for keeping what users, files and models wrote as text.

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

export function linesIn(text: string): string[] {
  return text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
}

/** Puts a text on one line, of at most so many characters. */
export function brief(text: string, most: number): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return line.length > most ? `${line.slice(0, most - 1).trimEnd()}…` : line;
}

/** Keeps a label from showing an icon. */
export function literal(text: string): string {
  return text.replaceAll('$(', '\\$(');
}

/** Parts a Markdown link from its target, which a notification would hide behind the label. */
export function inert(text: string): string {
  return text.replaceAll('](', '] (');
}

/** Spells out the characters that would reorder a line. */
export function visible(text: string): string {
  return text.replace(
    /\p{Bidi_Control}/gu,
    (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`,
  );
}
