// The messages of docs/protocol.md that the extension uses.

export interface Position {
  line: number;
  character: number;
}

export interface Range {
  start: Position;
  end: Position;
}

export interface Place {
  uri: string;
  range?: Range;
}

/** Something that goes with a message. */
export type Context = Place | { label: string; text: string } | { gitDiff: true } | { hunk: string };

/** An error that one of the user's other extensions reports. */
export interface FileError {
  uri: string;
  line: number;
  message: string;
}

/** Where the user is in the editor. */
export interface EditorState {
  uri?: string;
  position?: Position;
  selection?: Range;
  openUris: string[];
  errors: FileError[];
}

export interface Todo {
  content: string;
  status: 'pending' | 'in_progress' | 'done' | 'cancelled' | 'failed';
}

export interface Status {
  mode?: string;
  model?: string;
  sandbox?: string;
  context?: number;
  window?: number;
  usage?: { costUsd: number };
}

export type StopReason = 'done' | 'limit' | 'cancelled' | 'error';

export interface Event extends Status {
  type:
    | 'reset'
    | 'settings'
    | 'ask'
    | 'answered'
    | 'message'
    | 'start'
    | 'steered'
    | 'reasoning'
    | 'text'
    | 'retry'
    | 'usage'
    | 'tool_call'
    | 'tool_output'
    | 'tool_result'
    | 'todos'
    | 'notice'
    | 'done';
  sessionId: string;
  text: string;
  seq?: number;
  /** Marks an event that was rebuilt from the store. */
  past?: boolean;
  turn?: number;
  steer?: number;
  command?: string;
  callId?: string;
  tool?: string;
  path?: string;
  script?: string;
  failed?: boolean;
  denied?: boolean;
  fault?: string;
  diff?: string;
  todos?: Todo[];
  stopReason?: StopReason;
  cause?: 'model' | 'settings';
  changed?: string[];
}

export interface Outcome {
  sessionId: string;
  stopReason: StopReason;
  cause?: Event['cause'];
  text: string;
  /** The files that kept a task from being applied. */
  conflicts?: string[];
}

export interface Ask {
  id: number;
  sessionId: string;
  sessionTitle: string;
  title: string;
  reason: string;
  detail: string;
  diff: boolean;
  question: boolean;
  options: string[];
}

export interface Answer {
  option?: string;
  note?: string;
}

export interface ChatCommand {
  name: string;
  argument?: string;
  description: string;
  /** Marks one of the user's own prompts, which is a message and so runs a turn. */
  prompt?: boolean;
}

export interface Models {
  current: string;
  models: string[];
  providers: string[];
  /** Why there is no current model, or no list. */
  fault?: string;
  noneFound?: boolean;
}

/** Where a message stands in its session. Those that steer a turn are numbered from 1. */
export interface Point {
  turn: number;
  steer?: number;
}

export interface Hunk {
  id: string;
  line: number;
  lines: number;
  oldText: string;
}

export interface FileChange {
  uri: string;
  status: 'created' | 'deleted' | 'modified' | 'moved';
  fromUri?: string;
  hunks: Hunk[];
}

export interface TurnChanges {
  sessionId: string;
  sessionTitle: string;
  turn: number;
  files: FileChange[];
}

export interface Pending {
  turns: TurnChanges[];
  /** The id of a session that has something to redo. */
  redo?: string;
}

export interface Navigation {
  kind: 'definition' | 'references' | 'symbols' | 'hover' | 'rename';
  uri?: string;
  position?: Position;
  query?: string;
  newName?: string;
}

export interface Task {
  id: string;
  status: 'running' | 'waiting' | 'passed' | 'done' | 'failed' | 'stopped';
  prompt: string;
  created: string;
  model?: string;
  sessionId?: string;
  /** Its copy of the project, while it has one. */
  folder?: string;
  /** The folder of the files that were set aside. */
  aside?: string;
  ask?: { title: string };
  stopReason?: StopReason;
  text?: string;
  changed?: string[];
  check?: { changedTests?: string[] };
  lines: number;
  /** When it was applied. */
  applied?: string;
  attempts?: Task[];
}

export interface Session {
  id: string;
  title: string;
  updated: string;
  archived?: boolean;
}

export interface Notes {
  notes: { id: string; scope: string; content: string; pending: boolean }[];
  markdown: string;
}
