import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import { isSame } from './files';
import type { FileChange, Hunk, Outcome, Pending, TurnChanges } from './protocol';

/** A hunk, with the file and the turn that it belongs to. */
export interface Change {
  turn: TurnChanges;
  file: FileChange;
  hunk: Hunk;
}

/** The agent's changes that the user has yet to keep or revert, in all sessions. The server says which they are. */
export class Changes implements vscode.Disposable {
  turns: TurnChanges[] = [];
  /** The id of a session that has something to redo. */
  redo?: string;
  private readonly refreshed = new vscode.EventEmitter<void>();
  readonly onDidRefresh = this.refreshed.event;
  private timer?: NodeJS.Timeout;
  private fetching = Promise.resolve();
  /** The files that have been listed. One may come back, as when the user redoes an edit that they undid. */
  private readonly paths = new Set<string>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly conversation: Conversation,
    private readonly memento: vscode.Memento,
  ) {
    const watcher = vscode.workspace.createFileSystemWatcher('**');
    // Of a deleted folder, only its own name is reported.
    const touched = ({ path }: vscode.Uri) =>
      [...this.paths].some((known) => `${known}/`.startsWith(`${path}/`)) && this.refreshIn(300);
    this.subscriptions = [
      this.refreshed,
      watcher,
      ...[watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete].map((on) => on(touched)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => touched(document.uri)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => touched(uri)),
      conversation.onDidChangeFiles(() => this.refreshIn(50)),
    ];
  }

  /** Returns the hunks in the order in which they are reviewed: by file, and then by line. */
  all(): Change[] {
    return this.turns
      .flatMap((turn) => turn.files.flatMap((file) => file.hunks.map((hunk) => ({ turn, file, hunk }))))
      .sort((a, b) => a.file.uri.localeCompare(b.file.uri) || a.hunk.line - b.hunk.line);
  }

  in(uri?: vscode.Uri): Change[] {
    return this.all().filter(({ file }) => isSame(file.uri, uri));
  }

  async keep(hunks: string[]): Promise<void> {
    await this.conversation.server.request('belay/keepHunks', { hunks });
    await this.refresh();
  }

  async revert(hunks: string[]): Promise<Outcome | undefined> {
    const outcome = await this.conversation.converse('belay/revertHunks', { hunks });
    await this.refresh();
    return outcome;
  }

  /** Asks the server again. Its answers are taken in order. */
  refresh(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.fetching = this.fetching.then(() => this.fetch());
    return this.fetching;
  }

  /** Waits until the hunks are where the latest typing has put them. */
  upToDate(): Promise<void> {
    return this.timer ? this.refresh() : this.fetching;
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private refreshIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), ms);
  }

  private async fetch(): Promise<void> {
    const sessionIds = this.memento.get<string[]>('reviewedSessions', []);
    const pending = await this.conversation.server.request<Pending>('belay/review', { sessionIds }).catch(() => null);
    if (!pending) {
      return; // The server is down, and is asked again when it has started.
    }
    [this.turns, this.redo] = [pending.turns, pending.redo];
    const uris = new Set(this.turns.flatMap(({ files }) => files.map(({ uri }) => uri)));
    uris.forEach((uri) => this.paths.add(vscode.Uri.parse(uri).path));
    const sessions = new Set([...this.turns.map(({ sessionId }) => sessionId), ...(this.redo ? [this.redo] : [])]);
    void this.memento.update('reviewedSessions', [...sessions]);
    this.conversation.update({ unreviewed: uris.size });
    this.refreshed.fire();
    void vscode.commands.executeCommand('setContext', 'belay.hasChanges', uris.size > 0);
    void vscode.commands.executeCommand('setContext', 'belay.canRedo', this.redo !== undefined);
  }
}
