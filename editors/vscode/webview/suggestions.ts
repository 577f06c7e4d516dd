import type { ChatCommand } from '../src/protocol';
import { el, host } from './dom';

interface Suggestion {
  text: string;
  help?: string;
}

/** The lines that may follow a file's name in a mention. */
const LINES = /:[\d-]*$/;

/** Completes the commands and the files that are typed in a box. */
export class Suggestions {
  readonly element = el('ul', {
    id: 'suggestions',
    className: 'suggestions',
    role: 'listbox',
    ariaLabel: 'Suggestions',
  });
  private all: Suggestion[] = [];
  private chosen = 0;

  constructor(private readonly input: HTMLTextAreaElement) {
    input.setAttribute('aria-controls', this.element.id);
    input.onblur = () => this.show([]);
    this.show([]);
  }

  /** Follows the word at the cursor. */
  update(commands: ChatCommand[]): void {
    const word = this.word();
    if (word.startsWith('@')) {
      return host.postMessage({ type: 'files', query: word.slice(1).replace(LINES, '') });
    }
    const isCommand = word.startsWith('/') && word === this.input.value;
    this.show(
      commands
        .filter(({ name }) => isCommand && name.startsWith(word))
        .map(({ name, description }) => ({ text: name, help: description })),
    );
  }

  files(query: string, names: string[]): void {
    const lines = LINES.exec(this.word())?.[0] ?? '';
    if (this.word() === `@${query}${lines}`) {
      this.show(names.map((name) => ({ text: `${/\s/.test(name) ? `@"${name}"` : `@${name}`}${lines}` })));
    }
  }

  /** Reports whether the key was for the list. */
  press(key: string): boolean {
    const count = this.all.length;
    const suggestion = this.all[this.chosen];
    if (suggestion && (key === 'ArrowDown' || key === 'ArrowUp')) {
      this.show(this.all, (this.chosen + (key === 'ArrowUp' ? count - 1 : 1)) % count);
    } else if (suggestion && (key === 'Tab' || (key === 'Enter' && suggestion.text !== this.word()))) {
      this.accept(suggestion);
    } else if (suggestion && key === 'Escape') {
      this.show([]);
    } else {
      return false;
    }
    return true;
  }

  private word(): string {
    const { value, selectionStart } = this.input;
    return /\S*$/.exec(value.slice(Math.max(0, selectionStart - 300), selectionStart))?.[0] ?? '';
  }

  private accept({ text }: Suggestion): void {
    const end = this.input.selectionStart;
    this.input.setRangeText(`${text} `, end - this.word().length, end, 'end');
    this.input.dispatchEvent(new Event('input'));
  }

  private show(all: Suggestion[], chosen = 0): void {
    [this.all, this.chosen] = [all, chosen];
    const options = all.map((suggestion, i) => {
      const option = el(
        'li',
        { id: `suggestion-${i}`, role: 'option', ariaSelected: String(i === chosen) },
        suggestion.text,
        el('span', { className: 'dim' }, suggestion.help),
      );
      option.onmousedown = (event) => {
        event.preventDefault(); // The box keeps the focus.
        this.accept(suggestion);
      };
      return option;
    });
    this.element.replaceChildren(...options);
    this.input.ariaExpanded = String(options.length > 0);
    this.input.setAttribute('aria-activedescendant', options[chosen]?.id ?? '');
    options[chosen]?.scrollIntoView({ block: 'nearest' });
  }
}
