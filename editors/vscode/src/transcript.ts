import type { Content, Item, Said, ToView } from './messages';
import type { Entry, Event } from './protocol';

/** Turns a session's events into the items of the chat, and tells the view of each change. */
export class Transcript {
  items: Item[] = [];
  private nextId = 1;
  /** The user's messages that the server has yet to give a place in the session. */
  private readonly waiting = new Set<Item & { kind: 'user' }>();
  /** The items of the reply under way, which a retry voids. */
  private reply: Item[] = [];
  private call?: Item & { kind: 'tool' };

  constructor(private readonly post: (message: ToView) => void) {}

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

  event(event: Event): void {
    switch (event.type) {
      case 'start':
      case 'steered':
        this.place(event);
        break;
      case 'text':
      case 'reasoning':
        if (event.command) {
          this.add({ kind: 'output', text: event.text });
        } else {
          this.flow(event.type, event.text);
        }
        break;
      case 'retry':
        this.remove(this.reply.splice(0));
        this.add({ kind: 'notice', text: event.text });
        break;
      case 'usage':
        this.reply = [];
        break;
      case 'tool_call':
        this.call = this.add({ kind: 'tool', title: event.text, text: '', state: 'running' });
        break;
      case 'tool_output':
        if (this.call) {
          this.append(this.call, event.text);
        }
        break;
      case 'tool_result':
        if (this.call && !event.failed && event.tool?.startsWith('todo_')) {
          this.remove([this.call]); // the plan itself is shown
          this.call = undefined;
        }
        this.endCall({ text: event.text, diff: event.diff, state: event.failed ? 'failed' : 'done' });
        break;
      case 'notice':
        this.add({ kind: 'notice', text: event.text });
        break;
      case 'done':
        if (!event.command) {
          this.end(); // a turn may go on around a chat command
        }
        if (event.stopReason === 'error') {
          this.add({ kind: 'error', text: event.text });
        }
        if (event.stopReason === 'cancelled') {
          this.add({ kind: 'notice', text: 'Stopped.' });
        }
    }
  }

  end(error?: string): void {
    this.reply = [];
    this.endCall({ state: 'failed' });
    if (error) {
      this.add({ kind: 'error', text: error });
    }
  }

  /** Shows a stored conversation in place of this one. */
  replay(entries: Entry[]): void {
    const titles = new Map<string | undefined, string>();
    const contents = entries.flatMap((entry): Content[] => {
      entry.calls
        ?.filter(({ name }) => !name.startsWith('todo_'))
        .forEach((call) => titles.set(call.id, titleOf(call.name, call.args)));
      if (entry.rewound || !entry.text) {
        return [];
      }
      if (entry.role === 'tool') {
        const unwrapped = entry.text.slice(entry.text.indexOf('\n') + 1, entry.text.lastIndexOf('\n'));
        const state = entry.failed ? 'failed' : 'done';
        const title = titles.get(entry.callId);
        return title ? [{ kind: 'tool', title, text: unwrapped, state }] : [];
      }
      if (entry.role === 'assistant') {
        return [{ kind: 'text', text: entry.text }];
      }
      return entry.typed ? [{ kind: 'user', text: entry.typed, point: { turn: entry.turn, steer: entry.steer } }] : [];
    });
    this.items = contents.map((content) => ({ ...content, id: this.nextId++ }));
    this.post({ type: 'reset', items: this.items });
  }

  /** Notes where a message began or steered a turn, so that the user can rewind to it. */
  private place({ turn, steer, text }: Event): void {
    // The event has no text at a start, and none of a message's secrets. A chat command may be waiting too.
    const waiting = [...this.waiting];
    const item =
      waiting.find((item) => item.text === text) ?? waiting.find((item) => !item.text.startsWith('/')) ?? waiting[0];
    if (item && turn) {
      this.waiting.delete(item);
      item.point = { turn, steer };
      this.post({ type: 'put', item });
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

  private endCall(result: Partial<Item & { kind: 'tool' }>): void {
    if (this.call) {
      this.post({ type: 'put', item: Object.assign(this.call, result) });
      this.call = undefined;
    }
  }
}

const VERBS: Record<string, string> = {
  read_file: 'Read',
  edit_file: 'Edit',
  edit_files: 'Edit',
  apply_patch: 'Edit',
  write_file: 'Write',
  run_bash: 'Run',
  grep: 'Search for',
  glob_files: 'Find',
  webfetch: 'Fetch',
  explore: 'Explore:',
  use_skill: 'Load the skill',
  append_memory: 'Note:',
};

/** A call's title is not stored. */
function titleOf(tool: string, args: string): string {
  try {
    const { command, pattern, path, url, task, name, content } = JSON.parse(args) as Record<string, unknown>;
    const subject = command ?? pattern ?? path ?? url ?? task ?? name ?? content;
    return typeof subject === 'string' ? `${VERBS[tool] ?? tool} ${subject.slice(0, 100)}` : tool;
  } catch {
    return tool;
  }
}
