import type { Answer, Ask } from '../src/protocol';
import { button, diff, el, host } from './dom';

/** A card takes no click this soon after it appears: that was aimed at something else. */
const SETTLE_MS = 400;

/** Shows the oldest open ask. It never takes the focus, so no stray key can answer it. */
export class Asks {
  readonly element = el('div', { className: 'asks' });
  private shown?: string;

  show([ask]: Ask[], session?: string): void {
    const elsewhere = ask?.sessionId !== session;
    const key = ask && `${ask.id} ${elsewhere}`;
    if (key !== this.shown) {
      this.shown = key;
      this.element.replaceChildren(...(ask ? [card(ask, elsewhere)] : []));
    }
  }
}

function card(ask: Ask, elsewhere: boolean): HTMLElement {
  const answer = (given: Answer) => host.postMessage({ type: 'answer', id: ask.id, answer: given });
  const prompt = ask.question ? 'Your answer' : 'Reason to deny';
  const note = el('input', { type: 'text', placeholder: prompt, ariaLabel: prompt });
  note.onkeydown = (event) => {
    if (event.key === 'Enter' && !event.isComposing && (note.value.trim() || ask.options.length === 0)) {
      answer({ option: ask.question ? undefined : 'Deny', note: note.value.trim() });
    }
  };
  // Allow and Deny share the first row, however many standing answers there are.
  const standing = (option: string) => Number(!ask.question && option !== 'Allow' && option !== 'Deny');
  const options = [...ask.options]
    .sort((a, b) => standing(a) - standing(b))
    .map((option, i) =>
      button(option, i === 0 && !ask.question ? 'primary' : 'secondary', () =>
        answer({ option, note: option === 'Deny' ? note.value.trim() : undefined }),
      ),
    );
  options.forEach((option) => (option.disabled = true));
  setTimeout(() => options.forEach((option) => (option.disabled = false)), SETTLE_MS);

  const detail = ask.diff
    ? diff(ask.detail)
    : ask.question
      ? el('p', {}, ask.detail)
      : el('pre', { tabIndex: 0 }, ask.detail);
  const oneFile = ask.diff && /^--- .*\n\+\+\+ b\//.test(ask.detail) && ask.detail.match(/^\+\+\+ /gm)?.length === 1;
  return el(
    'section',
    { className: 'ask', role: 'group', ariaLabel: ask.title },
    elsewhere && el('p', { className: 'dim' }, `From another session: ${ask.sessionTitle}`),
    el(
      'header',
      {},
      el('strong', {}, ask.title),
      oneFile && button('Open diff', 'link', () => host.postMessage({ type: 'showDiff', id: ask.id })),
    ),
    ask.detail && detail,
    ask.reason && el('p', { className: 'dim' }, ...withCode(ask.reason)),
    el('div', { className: 'options' }, ...options),
    note,
  );
}

function withCode(text: string): (HTMLElement | string)[] {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 === 1 ? el('code', {}, part) : part));
}
