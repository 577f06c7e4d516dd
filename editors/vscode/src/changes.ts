import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import { nameOf } from './files';
import type { FileChange, Scope, TurnChanges } from './protocol';

/** A row of the list: a turn, or one of its files. */
export interface Row extends Scope {
  turn: number;
  file?: FileChange;
}

/** The agent's changes that the user has yet to keep or revert, as a list. */
export class Changes implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  turns: TurnChanges[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly refreshed = new vscode.EventEmitter<void>();
  readonly onDidRefresh = this.refreshed.event;
  private timer?: NodeJS.Timeout;
  private fetches = 0;
  /** The files that the agent has changed, listed or not. */
  private paths: string[] = [];
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly conversation: Conversation) {
    const watcher = vscode.workspace.createFileSystemWatcher('**');
    this.subscriptions = [
      this.changed,
      this.refreshed,
      watcher,
      // Of a deleted folder, only its own name is reported.
      ...[watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete].map((on) =>
        on(({ path }) => this.paths.some((known) => `${known}/`.startsWith(`${path}/`)) && this.refreshIn(400)),
      ),
      vscode.window.registerTreeDataProvider('belay.changesView', this),
      conversation.onDidChangeFiles(() => this.refreshIn(50)),
      // The server knows where each hunk has moved to.
      vscode.workspace.onDidChangeTextDocument(
        ({ document }) => this.filesOf(document).length > 0 && this.refreshIn(400),
      ),
    ];
  }

  filesOf(document: vscode.TextDocument): { turn: number; file: FileChange }[] {
    return this.turns.flatMap(({ turn, files }) =>
      files
        .filter(
          (file) => file.status !== 'deleted' && vscode.Uri.parse(file.uri).toString() === document.uri.toString(),
        )
        .map((file) => ({ turn, file })),
    );
  }

  getChildren(row?: Row): Row[] {
    if (!row) {
      return this.turns.map(({ turn }) => ({ turn })).reverse();
    }
    const files = row.file ? [] : (this.turns.find(({ turn }) => turn === row.turn)?.files ?? []);
    return files.map((file) => ({ turn: row.turn, uri: file.uri, file }));
  }

  getTreeItem({ turn, file }: Row): vscode.TreeItem {
    if (!file) {
      const message = this.conversation.transcript.items.find(
        (item) => item.kind === 'user' && item.point?.turn === turn,
      );
      return {
        label: `Turn ${turn}`,
        description: message?.text.slice(0, 100),
        collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      };
    }
    const uri = vscode.Uri.parse(file.uri);
    const folder = nameOf(uri).split('/').slice(0, -1).join('/');
    return {
      resourceUri: uri,
      description: [folder, file.status === 'modified' ? sizeOf(file) : file.status].filter(Boolean).join(' · '),
      command: { command: 'belay.showChange', title: 'Show the Change', arguments: [turn, file] },
    };
  }

  async keep({ turn, uri, hunk }: Scope): Promise<void> {
    await this.conversation.server.request('belay/keep', {
      sessionId: this.conversation.state.session,
      turn,
      uri,
      hunk,
    });
    this.refreshIn(0);
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private refreshIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), ms);
  }

  private async refresh(): Promise<void> {
    const { server, state } = this.conversation;
    const fetch = ++this.fetches;
    const turns = state.session
      ? await server.request<TurnChanges[]>('belay/changes', { sessionId: state.session, all: true }).catch(() => [])
      : [];
    const all = turns.flatMap(({ files }) => files);
    const due = new Set(await Promise.all(all.map(async (file) => (await awaitsReview(file)) && file)));
    if (fetch === this.fetches) {
      this.paths = all.map(({ uri }) => vscode.Uri.parse(uri).path);
      const before = this.turns;
      this.turns = turns
        .map(({ turn, files }) => ({ turn, files: files.filter((file) => due.has(file)) }))
        .filter(({ files }) => files.length > 0);
      this.refreshed.fire();
      if (!isDeepStrictEqual(this.turns, before)) {
        this.changed.fire(); // a click is lost if it comes while the rows are redrawn
      }
      await vscode.commands.executeCommand('setContext', 'belay.hasChanges', this.turns.length > 0);
    }
  }
}

/** A file that has been deleted since the agent changed it has nothing left to review. */
async function awaitsReview({ uri, status, hunks }: FileChange): Promise<boolean> {
  const exists = () => vscode.workspace.fs.stat(vscode.Uri.parse(uri)).then(Boolean, () => false);
  return hunks.some((hunk) => !hunk.kept) && (status === 'deleted' || exists());
}

function sizeOf({ hunks }: FileChange): string {
  const added = hunks.reduce((sum, { lines }) => sum + lines, 0);
  const removed = hunks.reduce((sum, { oldText }) => sum + (oldText.match(/\n|[^\n]$/g)?.length ?? 0), 0);
  return `+${added} −${removed}`;
}
