// What passes between the extension and its chat view. The extension holds all state, so the view can be
// thrown away at any time.
import type { Answer, Ask, ChatCommand, Context, Point, Status, Todo } from './protocol';

export interface Attachment {
  label: string;
  context: Context;
}

/** A message of the user's, with what went with it. */
export interface Said {
  text: string;
  attached?: Attachment[];
}

export interface Call {
  title: string;
  state: 'running' | 'done' | 'failed' | 'denied';
  /** The file that it reads or edits, by the name that the chat uses. */
  file?: string;
  script?: string;
  fault?: string;
  diff?: string;
}

export type Content =
  | ({ kind: 'user'; point?: Point } & Said)
  | { kind: 'text' | 'reasoning' | 'notice' | 'error'; text: string }
  | { kind: 'output'; text: string; command?: string }
  | ({ kind: 'tool'; text: string } & Call);

export type Item = Content & { id: number };

/** Why there is no server or no model. */
export interface Problem {
  cause: 'noFolder' | 'noModel' | 'other';
  text?: string;
}

/** How the last turn ended, if that calls for a next step: with a plan, stopped, or failed for some cause. */
export type Ending = 'plan' | 'stopped' | 'failed' | 'model' | 'settings';

/** What a message tells of where the user is. */
export interface Whereabouts {
  shared: boolean;
  label: string;
  detail: string;
}

export interface State {
  /** The id of the session on screen. */
  session?: string;
  status: Status;
  working: boolean;
  todos: Todo[];
  asks: Ask[];
  commands: ChatCommand[];
  /** The labels of what is to go with the next message. */
  attached: string[];
  whereabouts?: Whereabouts;
  /** Whether what is typed in the message box answers an ask. */
  answersInBox: boolean;
  /** How many files await review. */
  unreviewed: number;
  ending?: Ending;
  problem?: Problem;
}

export type ToView =
  | { type: 'reset'; items: Item[] }
  | { type: 'put'; item: Item }
  | { type: 'append'; id: number; text: string }
  | { type: 'remove'; id: number }
  | { type: 'state'; state: State }
  | { type: 'files'; query: string; names: string[] }
  | { type: 'draft'; text: string }
  | { type: 'edit'; point: Point; text: string }
  | { type: 'focus' };

/** The extension's commands that the view may run. */
export const ACTIONS = [
  'stop',
  'retry',
  'approvePlan',
  'pickMode',
  'pickModel',
  'setUp',
  'openFolder',
  'openSettings',
  'attachContext',
  'toggleShareEditor',
  'nextHunk',
  'keepAll',
] as const;

export type Action = (typeof ACTIONS)[number];

export type FromView =
  | { type: 'ready' }
  | { type: 'send'; text: string; replaces?: Point }
  | { type: 'edit'; id: number }
  | { type: 'cancelEdit' }
  | { type: 'action'; action: Action }
  | { type: 'answer'; id: number; answer: Answer }
  | { type: 'showDiff'; id: number }
  | { type: 'rewind'; point: Point; text: string }
  | { type: 'open'; name: string; line?: number }
  | { type: 'files'; query: string }
  | { type: 'commands' }
  | { type: 'paste'; image: ArrayBuffer }
  | { type: 'detach'; index: number };

/** Returns the name of the task that makes an ask, as in "Task 3f9a01c2", if one does. */
export function taskOf({ title }: Ask): string | undefined {
  return /^Task [\da-f.]+(?=: )/.exec(title)?.[0];
}
