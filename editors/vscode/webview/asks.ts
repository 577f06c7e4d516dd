import { taskOf, type State } from '../src/messages';
import type { Answer, Ask } from '../src/protocol';
import { button, diff, el, host, MODIFIER } from './dom';

/** A card takes no answer this soon after it appears: that was aimed at something else. */
const SETTLE_MS = 400;

const NOTE = /^Keep this \w+ note$/;

/** The words for Allow and Deny in the asks that are not about a permission, by their titles. */
const WORDS: [title: RegExp, allow: string, deny: string][] = [
  [NOTE, 'Keep', 'Discard'],
  [/^Approve the plan$/, 'Approve', 'Reject'],
  [/^Go on past the limit$/, 'Go on', 'End the turn'],
  [/^Revert anyway$/, 'Revert anyway', 'Cancel'],
  [/^Undo the changes/, 'Undo', 'Cancel'],
  [/^The MCP server .* asks$/, 'Accept', 'Decline'],
];

/** Reports whether a session's work waits for an ask. A note is offered after its turn has ended. */
export function holdsUp({ sessionId, title }: Ask, session?: string): boolean {
  return sessionId === session && !NOTE.test(title);
}

/** Shows the most pressing ask. It never takes the focus, so no stray key can answer it. */
export class Asks {
  readonly element = el('div', { className: 'asks' });
  shown?: Ask;
  /** The ask on show, if the message box answers it. */
  inBox?: Ask;
  private key?: string;
  private isSettled = false;
  private timer?: number;

  show({ asks, session, answersInBox }: State): void {
    const ask = asks.find((ask) => holdsUp(ask, session)) ?? asks.find(({ title }) => !NOTE.test(title)) ?? asks[0];
    this.shown = ask;
    this.inBox = ask && answersInBox && holdsUp(ask, session) ? ask : undefined;
    const key = JSON.stringify([ask?.id, ask?.sessionId === session, answersInBox]);
    if (key !== this.key) {
      this.key = key;
      this.element.replaceChildren(...(ask ? [card(ask, ask.sessionId !== session, this.inBox !== undefined)] : []));
      this.settle(false);
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.settle(true), SETTLE_MS);
    }
  }

  /** Gives the ask on show its first answer, unless it is a question. */
  accept(): void {
    this.element.querySelector<HTMLElement>('.options .primary')?.click();
  }

  /** Answers with what was typed in the message box, and reports whether that was taken. */
  answer(text: string): boolean {
    if (this.inBox && this.isSettled) {
      send(this.inBox, answerIn(text, this.inBox));
    }
    return this.isSettled;
  }

  private settle(isSettled: boolean): void {
    this.isSettled = isSettled;
    this.element
      .querySelectorAll<HTMLButtonElement>('.options button')
      .forEach((option) => (option.disabled = !isSettled));
  }
}

/** Returns what the message box says while it answers an ask. */
export function promptFor(ask: Ask): string {
  return ask.question ? 'Your answer' : 'Yes, no, or what to do instead';
}

function send({ id }: Ask, answer: Answer): void {
  host.postMessage({ type: 'answer', id, answer });
}

function labelOf(option: string, ask: Ask): string {
  const task = taskOf(ask);
  const title = task ? ask.title.replace(`${task}: `, '') : ask.title;
  const [, allow, deny] = WORDS.find(([pattern]) => !ask.question && pattern.test(title)) ?? [];
  return (option === 'Allow' ? allow : option === 'Deny' ? deny : undefined) ?? option;
}

/** An option's label chooses it, and so does a bare yes or no. Any other text answers a question, or is a reason to deny. */
function answerIn(text: string, ask: Ask): Answer {
  const word = text.toLowerCase().replace(/[.!]$/, '');
  const option = ask.options.find((option) => [word, text.toLowerCase()].includes(labelOf(option, ask).toLowerCase()));
  if (option || ask.question) {
    return option ? { option } : { note: text };
  }
  return /^(y|yes|ok)$/.test(word) ? { option: 'Allow' } : { option: 'Deny', note: /^no?$/.test(word) ? '' : text };
}

function card(ask: Ask, elsewhere: boolean, inBox: boolean): HTMLElement {
  const prompt = ask.question ? 'Your answer' : 'Reason to deny';
  const note = el('input', { type: 'text', placeholder: prompt, ariaLabel: prompt });
  note.onkeydown = (event) => {
    if (event.key === 'Enter' && !event.isComposing && (note.value.trim() || ask.options.length === 0)) {
      send(ask, { option: ask.question ? undefined : 'Deny', note: note.value.trim() });
    }
  };
  // Allow and Deny share the first row, however many standing answers there are.
  const standing = (option: string) => Number(!ask.question && option !== 'Allow' && option !== 'Deny');
  const options = [...ask.options]
    .sort((a, b) => standing(a) - standing(b))
    .map((option, i) => {
      const choose = () => send(ask, { option, note: option === 'Deny' ? note.value.trim() : undefined });
      return i === 0 && !ask.question
        ? Object.assign(button(labelOf(option, ask), 'primary', choose), { title: `${MODIFIER}+Enter` })
        : button(labelOf(option, ask), 'secondary', choose);
    });
  if (ask.question && ask.options.length === 0) {
    options.push(button('Skip', 'secondary', () => send(ask, {})));
  }

  const detail = ask.diff ? diff(ask.detail) : el(ask.question || NOTE.test(ask.title) ? 'p' : 'pre', {}, ask.detail);
  const oneFile = ask.diff && /^--- .*\n\+\+\+ b\//.test(ask.detail) && ask.detail.match(/^\+\+\+ /gm)?.length === 1;
  const body = el(
    'div',
    { className: 'body', tabIndex: 0 },
    ask.detail && detail,
    ask.reason && el('p', { className: 'dim' }, ...withCode(ask.reason)),
  );
  return el(
    'section',
    { className: 'ask', role: 'group', ariaLabel: ask.title },
    elsewhere && !taskOf(ask) && el('p', { className: 'dim' }, `From another session: ${ask.sessionTitle}`),
    el(
      'header',
      {},
      el('strong', {}, ask.title),
      oneFile && button('Open diff', 'link', () => host.postMessage({ type: 'showDiff', id: ask.id })),
    ),
    body,
    moreBelow(body),
    el('div', { className: 'options' }, ...options),
    !inBox && !NOTE.test(ask.title) && note,
  );
}

/** The buttons stay in view, so this says when the end of what they would allow does not. */
function moreBelow(body: HTMLElement): HTMLElement {
  const more = button('More below ↓', 'link more', () => body.scrollBy(0, body.clientHeight * 0.8));
  const update = () => (more.hidden = body.scrollHeight - body.scrollTop - body.clientHeight < 2);
  body.onscroll = update;
  new ResizeObserver(update).observe(body);
  return Object.assign(more, { hidden: true });
}

function withCode(text: string): (HTMLElement | string)[] {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 === 1 ? el('code', {}, part) : part));
}
