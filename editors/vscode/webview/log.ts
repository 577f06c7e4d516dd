import type { Item } from '../src/messages';
import { button, diff, el, host } from './dom';
import { fileLink, markdown } from './markdown';

/** Of a long session, only this many items are drawn at first. The rest are drawn as they come near. */
const EAGER = 40;

/** The conversation's items. */
export class Log {
  readonly element = el('div', {
    className: 'log',
    role: 'log',
    ariaLabel: 'Conversation',
    ariaLive: 'off',
    tabIndex: 0,
  });
  private readonly rows = new Map<number, { item: Item; row: HTMLElement }>();
  private readonly dirty = new Set<number>();
  private scheduled = false;
  private restUntil = 0;
  private following = true;
  private top = 0;
  private readonly nearing = new IntersectionObserver(
    (entries) =>
      entries
        .filter((entry) => entry.isIntersecting)
        .forEach(({ target }) => this.draw(Number((target as HTMLElement).dataset.id))),
    { root: this.element, rootMargin: '1000px' },
  );

  constructor() {
    this.element.onscroll = () => this.scrolled();
    new ResizeObserver(() => this.follow()).observe(this.element);
  }

  get lastText(): string | undefined {
    return [...this.rows.values()].at(-1)?.item.text;
  }

  reset(items: Item[]): void {
    this.nearing.disconnect();
    this.rows.clear();
    this.element.replaceChildren();
    items.forEach((item, i) => {
      const row = this.add(item);
      if (i < items.length - EAGER) {
        this.nearing.observe(row);
      } else {
        this.draw(item.id);
      }
    });
    this.following = true;
    this.follow();
  }

  put(item: Item): void {
    const known = this.rows.get(item.id);
    if (known) {
      known.item = item;
    } else {
      this.add(item);
      this.following ||= item.kind === 'user';
    }
    this.draw(item.id);
    this.follow();
  }

  append(id: number, text: string): void {
    const known = this.rows.get(id);
    if (known) {
      known.item.text += text;
      this.dirty.add(id);
      this.schedule();
    }
  }

  remove(id: number): void {
    this.rows.get(id)?.row.remove();
    this.rows.delete(id);
  }

  private add(item: Item): HTMLElement {
    const row = el('article', { className: `item ${item.kind}` });
    row.dataset.id = String(item.id);
    this.rows.set(item.id, { item, row });
    return this.element.appendChild(row);
  }

  /** A long reply takes longer to draw, and so is drawn less often. */
  private schedule(): void {
    if (!this.scheduled) {
      this.scheduled = true;
      setTimeout(
        () => {
          const began = performance.now();
          this.scheduled = false;
          this.dirty.forEach((id) => this.draw(id));
          this.follow();
          this.restUntil = performance.now() + 4 * (performance.now() - began);
        },
        Math.max(30, this.restUntil - performance.now()),
      );
    }
  }

  private draw(id: number): void {
    const known = this.rows.get(id);
    this.dirty.delete(id);
    if (known) {
      this.nearing.unobserve(known.row);
      known.row.replaceChildren(...content(known.item, known.row));
    }
  }

  /** Only a move upwards leaves the end. When lines wrap anew, the browser scrolls too, but down. */
  private scrolled(): void {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    const below = scrollHeight - scrollTop - clientHeight;
    this.following = scrollTop < this.top ? below < 2 : this.following || below < 40;
    this.top = scrollTop;
  }

  private follow(): void {
    if (this.following) {
      this.element.scrollTop = this.element.scrollHeight;
      this.top = this.element.scrollTop;
    }
  }
}

function content(item: Item, row: HTMLElement): Node[] {
  switch (item.kind) {
    case 'user': {
      const { point } = item;
      row.ariaLabel = 'You';
      const edit = () => host.postMessage({ type: 'edit', id: item.id });
      const actions =
        point &&
        el(
          'div',
          { className: 'actions' },
          button('Edit', 'link', edit, 'Edit and send again'),
          button(
            'Rewind',
            'link',
            () => host.postMessage({ type: 'rewind', point, text: item.text }),
            'Rewind to before this message',
          ),
        );
      const chips = (item.attached ?? []).map(({ label }) => el('span', { className: 'chip' }, label));
      return [el('div', {}, item.text), el('div', { className: 'chips' }, ...chips), ...(actions ? [actions] : [])];
    }
    case 'text':
      row.ariaLabel = 'Belay';
      return [markdown(item.text)];
    case 'reasoning':
      return [
        card(row, '', [el('span', { className: 'mark', ariaHidden: 'true' }, '…'), 'Thinking'], () =>
          el('div', { className: 'thought' }, item.text),
        ),
      ];
    case 'tool': {
      const [before = '', after] = item.file ? item.title.split(item.file) : [];
      const link = item.file && after === '' && fileLink(item.file);
      const mark = el(
        'span',
        { className: 'mark', role: 'img', ariaLabel: item.state },
        { running: '●', done: '✓', failed: '✕', denied: '⊘' }[item.state],
      );
      const title = [
        mark,
        el('span', { className: 'title', title: item.title }, ...(link ? [before, link] : [item.title])),
      ];
      const live =
        item.state === 'running' && item.text
          ? [el('pre', { className: 'live' }, item.text.trimEnd().split('\n').slice(-8).join('\n'))]
          : [];
      const fault = item.state === 'failed' && item.fault ? [el('div', { className: 'fault dim' }, item.fault)] : [];
      const body = () =>
        el(
          'div',
          {},
          item.script && el('pre', { tabIndex: 0 }, item.script),
          item.diff && diff(item.diff),
          el('pre', { tabIndex: 0 }, item.text),
        );
      return [card(row, item.state, title, body), ...live, ...fault];
    }
    case 'output':
      return [item.command === '/diff' ? diff(item.text) : listing(item.text)];
    default:
      return [el('div', {}, item.text)];
  }
}

/** A chat command's answer is laid out for a terminal, whose columns a sidebar has no room for. */
function listing(text: string): HTMLElement {
  const lines = text.split('\n').map((line) => el('span', {}, `${line.replace(/(?<=\S) {3,}/g, '  ')}\n`));
  return el('pre', { className: 'lines', tabIndex: 0 }, ...lines);
}

/** Returns a folded card, which stays open if the row's was. Its body is made only when it is seen. */
function card(row: HTMLElement, className: string, title: (Node | string)[], body: () => Node): HTMLElement {
  const summary = el('summary', {}, ...title);
  const open = row.querySelector('details')?.open ?? false;
  const details = el('details', { className, open }, summary, open && body());
  details.ontoggle = () => details.open && details.childElementCount === 1 && details.append(body());
  return details;
}
