import type { State, Whereabouts } from '../src/messages';
import type { Point } from '../src/protocol';
import { promptFor, type Asks } from './asks';
import { actionButton, button, el, host, MODIFIER } from './dom';
import type { NextSteps } from './nextSteps';
import { Suggestions } from './suggestions';

/** Where the user writes a message, a chat command or the answer to an ask. */
export class Composer {
  private readonly input = el('textarea', {
    rows: 1,
    role: 'combobox',
    ariaLabel: 'Message to Belay',
    ariaAutoComplete: 'list',
    value: host.getState()?.draft ?? '',
  });
  readonly suggestions = new Suggestions(this.input);
  private readonly banner = el(
    'div',
    { className: 'editing', hidden: true },
    el('span', { className: 'dim' }, 'Sending rewinds to this message.'),
    button('Cancel', 'link', () => this.cancelEdit()),
  );
  private readonly chips = el('div', { className: 'chips' });
  private readonly mode = actionButton('', 'picker', 'pickMode');
  private readonly model = actionButton('', 'picker', 'pickModel');
  private readonly stop = actionButton('Stop', 'secondary', 'stop');
  private readonly send = button('Send', 'primary', () => this.submit());
  readonly element = el(
    'div',
    { className: 'composer' },
    this.suggestions.element,
    this.banner,
    this.chips,
    this.input,
    el(
      'footer',
      {},
      actionButton('+', 'attach', 'attachContext', `Attach (${MODIFIER}+Alt+A)`),
      this.mode,
      this.model,
      this.stop,
      this.send,
    ),
  );

  private state?: State;
  private lastSent = '';
  /** The place of the message that is being edited, and what the box held before. */
  private editing?: { point: Point; draft: string };

  constructor(
    private readonly asks: Asks,
    private readonly nextSteps: NextSteps,
  ) {
    this.input.oninput = () => this.typed();
    this.input.onkeydown = (event) => {
      if (!event.isComposing && this.press(event)) {
        event.preventDefault();
      }
    };
    this.input.onpaste = (event) => paste(event);
  }

  focus(): void {
    this.input.focus();
  }

  /** Puts a text in the box, unless the user has begun another. */
  offer(text: string): void {
    if (this.input.value === '') {
      this.set(text);
    }
    this.focus();
  }

  /** Puts an earlier message in the box, to be sent in its own place. */
  edit(point: Point, text: string): void {
    this.editing = { point, draft: this.editing?.draft ?? this.input.value };
    this.banner.hidden = false;
    this.set(text);
    this.focus();
  }

  show(state: State): void {
    const changed = (key: keyof State) => JSON.stringify(state[key]) !== JSON.stringify(this.state?.[key]);
    const [chips, commands, session] = [
      changed('attached') || changed('whereabouts'),
      changed('commands'),
      changed('session'),
    ];
    this.state = state;
    if (chips) {
      this.showChips(state);
    }
    if (commands && document.activeElement === this.input) {
      this.suggestions.update(state.commands);
    }
    if (session && this.editing) {
      this.endEdit([this.editing.draft, this.input.value].join('\n').trim()); // Its place was in the session before.
    }
    const inBox = this.editing ? undefined : this.asks.inBox;
    this.input.placeholder = inBox
      ? promptFor(inBox)
      : state.working
        ? 'Steer the work'
        : 'Ask Belay (/ commands, @ files)';
    this.element.classList.toggle('answering', inBox !== undefined); // Nothing goes with an answer.
    this.stop.hidden = !state.working;
    label(this.mode, 'Mode', state.status.mode);
    label(this.model, 'Model', state.status.model?.replace(/ (at |\().*/, ''));
  }

  private showChips({ whereabouts, attached }: State): void {
    const hadFocus = this.chips.contains(document.activeElement);
    this.chips.replaceChildren(...(whereabouts ? [whereChip(whereabouts)] : []), ...attached.map(attachedChip));
    if (hadFocus) {
      this.focus();
    }
  }

  private set(text: string): void {
    this.input.value = text;
    this.typed();
  }

  private typed(): void {
    host.setState({ draft: this.input.value });
    if (this.input.value === '/') {
      host.postMessage({ type: 'commands' });
    }
    this.suggestions.update(this.state?.commands ?? []);
  }

  /** Reports whether the key was ours. */
  private press({ key, shiftKey, ctrlKey, metaKey }: KeyboardEvent): boolean {
    const isEmpty = this.input.value === '';
    if (this.suggestions.press(key)) {
      return true;
    } else if (key === 'Escape' && this.editing) {
      this.cancelEdit();
    } else if (key === 'Escape' && this.state?.working) {
      this.stop.click();
    } else if (key === 'ArrowUp' && isEmpty) {
      this.set(this.lastSent);
    } else if (key === 'Enter' && (ctrlKey || metaKey) && isEmpty) {
      (this.asks.shown ? this.asks : this.nextSteps).accept();
    } else if (key === 'Enter' && !shiftKey) {
      this.submit();
    } else {
      return false;
    }
    return true;
  }

  private submit(): void {
    const text = this.input.value.trim();
    if (!text) {
      return;
    }
    const [word] = text.toLowerCase().split(/\s/, 1);
    const isCommand = this.state?.commands.some(({ name }) => name === word);
    if (!this.asks.inBox || isCommand || this.editing) {
      host.postMessage({ type: 'send', text, replaces: this.editing?.point });
    } else if (!this.asks.answer(text)) {
      return;
    }
    this.lastSent = text;
    this.endEdit(this.editing?.draft ?? '');
  }

  private cancelEdit(): void {
    host.postMessage({ type: 'cancelEdit' });
    this.lastSent = this.input.value;
    this.endEdit(this.editing?.draft ?? '');
    this.focus();
  }

  private endEdit(text: string): void {
    this.editing = undefined;
    this.banner.hidden = true;
    this.set(text);
  }
}

function whereChip({ shared, label, detail }: Whereabouts): HTMLElement {
  const chip = actionButton('', 'chip where', 'toggleShareEditor');
  chip.append(el('span', {}, shared ? label : 'Editor not shared'));
  return Object.assign(chip, {
    role: 'switch',
    ariaChecked: String(shared),
    ariaLabel: `Tell Belay where I am: ${label}`,
    title: shared
      ? `This goes with each message. Click to stop that.\n\n${detail}`
      : 'Click to tell Belay where you are.',
  });
}

function attachedChip(label: string, index: number): HTMLElement {
  const detach = () => host.postMessage({ type: 'detach', index });
  return el('span', { className: 'chip attached' }, label, button('✕', 'link', detach, `Leave ${label} out`));
}

/** Attaches the images on the clipboard. Office programs put a picture beside their text, and then the text is meant. */
function paste(event: ClipboardEvent): void {
  const { files = [], types = [] } = event.clipboardData ?? {};
  const images = Array.from(files).filter(({ type }) => /^image\/(png|jpeg|gif|webp)$/.test(type));
  if (images.length > 0 && !types.includes('text/plain')) {
    event.preventDefault();
    images.forEach((file) => void file.arrayBuffer().then((image) => host.postMessage({ type: 'paste', image })));
  }
}

function label(picker: HTMLButtonElement, what: string, value?: string): void {
  picker.textContent = value ?? what;
  picker.title = picker.ariaLabel = `${what}: ${value ?? 'not set'}`;
}
