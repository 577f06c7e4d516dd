import * as vscode from 'vscode';
import { nameOf } from './files';
import type { Call, Content, Item, Said, ToView } from './messages';
import type { Event } from './protocol';

/** Turns a session's events into the items of the chat, and tells the view of each change. */
export class Transcript {
  items: Item[] = [];
  private nextId = 1;
  private session?: string;
  /** The user's messages that the server has yet to give a place in the session. */
  private readonly waiting = new Set<Item & { kind: 'user' }>();
  /** The items of the reply under way, which a retry voids. */
  private reply: Item[] = [];
  /** The calls under way, by their ids. */
  private readonly calls = new Map<string | undefined, Item & Call>();
  /** While the stored past comes in, the view is told nothing. It then gets all the items at once. */
  private inPast = false;

  constructor(private readonly postToView: (message: ToView) => void) {}

  add<C extends Content>(content: C): C & { id: number } {
    const item = { ...content, id: this.nextId++ };
    this.items.push(item);
    this.post({ type: 'put', item });
    return item;
  }

  /** Shows a message of the user's, and sends it. */
  async say<T>(said: Said, send: () => Promise<T>): Promise<T> {
    const item = this.add({ kind: 'user', ...said });
    this.waiting.add(item);
    try {
      return await send();
    } finally {
      this.waiting.delete(item);
    }
  }

  handleEvent(event: Event): void {
    this.inPast ||= event.past === true;
    switch (event.type) {
      case 'reset':
        [this.items, this.reply] = [[], []];
        if (event.sessionId !== this.session) {
          this.waiting.clear(); // In the same session, a message that replaces another outlasts the rewind.
        }
        this.session = event.sessionId;
        this.calls.clear();
        this.showAll();
        break;
      case 'message':
      case 'steered':
        this.reply = [];
        this.place(event);
        break;
      case 'text':
      case 'reasoning':
        if (!event.command) {
          this.flow(event.type, event.text);
        } else if (event.command !== '/new') {
          // A new session shows the welcome instead.
          this.add({ kind: 'output', text: event.text, command: event.command });
        }
        break;
      case 'retry':
        this.remove(this.reply.splice(0));
        this.add({ kind: 'notice', text: event.text });
        break;
      case 'usage':
        this.reply = [];
        if (event.past) {
          this.showAll(); // The usage is the last event of the past.
        }
        break;
      case 'tool_call': {
        const { text: title, path, script } = event;
        const file = path && nameOf(vscode.Uri.file(path));
        this.reply = [];
        this.calls.set(event.callId, this.add({ kind: 'tool', title, file, script, text: '', state: 'running' }));
        break;
      }
      case 'tool_output': {
        const call = this.calls.get(event.callId);
        if (call) {
          this.append(call, event.text);
        }
        break;
      }
      case 'tool_result':
        this.endCall(event);
        break;
      case 'notice':
        this.add({ kind: 'notice', text: event.text });
        break;
      case 'done':
        if (!event.command) {
          this.endTurn(); // A turn may go on around a chat command.
        }
        if (event.stopReason === 'error') {
          this.add({ kind: 'error', text: event.text });
        }
        if (event.stopReason === 'cancelled') {
          this.add({ kind: 'notice', text: 'Stopped.' });
        }
    }
  }

  endTurn(): void {
    this.reply = [];
    this.calls.forEach((call) => this.post({ type: 'put', item: Object.assign(call, { state: 'failed' }) }));
    this.calls.clear();
  }

  private post(message: ToView): void {
    if (!this.inPast) {
      this.postToView(message);
    }
  }

  private showAll(): void {
    this.inPast = false;
    this.post({ type: 'reset', items: this.items });
  }

  /** Shows a message with its place in the session, to which the user can rewind. It replaces its own echo. */
  private place({ turn = 0, steer, text, past }: Event): void {
    // The event's text differs from the echo's if that held a secret.
    const waiting = past ? [] : [...this.waiting];
    const echo = waiting.find((item) => item.text === text) ?? waiting[0];
    const placed = { kind: 'user', text, point: { turn, steer } } as const;
    if (echo) {
      this.waiting.delete(echo);
    }
    if (echo && this.items.includes(echo)) {
      this.post({ type: 'put', item: Object.assign(echo, placed) });
    } else {
      this.add({ ...placed, attached: echo?.attached });
    }
  }

  private flow(kind: 'text' | 'reasoning', text: string): void {
    const last = this.reply.at(-1);
    if (last?.kind === kind) {
      this.append(last, text);
    } else if (text.trim()) {
      this.reply.push(this.add({ kind, text }));
    }
  }

  private append(item: Item, text: string): void {
    item.text += text;
    this.post({ type: 'append', id: item.id, text });
  }

  private remove(gone: Item[]): void {
    this.items = this.items.filter((item) => !gone.includes(item));
    gone.forEach(({ id }) => this.post({ type: 'remove', id }));
  }

  private endCall({ callId, tool, text, diff, failed, denied, fault }: Event): void {
    const call = this.calls.get(callId);
    this.calls.delete(callId);
    if (call && !failed && tool?.startsWith('todo_')) {
      this.remove([call]); // The plan itself is shown.
    } else if (call) {
      const state = denied ? 'denied' : failed ? 'failed' : 'done';
      this.post({ type: 'put', item: Object.assign(call, { text, diff, fault, state }) });
    }
  }
}
