import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { Changes } from './changes';
import type { Conversation } from './conversation';
import { nameOf } from './files';
import type { FileChange, TurnChanges } from './protocol';
import { brief, linesIn } from './text';

/** A row of the list: a turn, or one of its files. */
export interface Row {
  turn: TurnChanges;
  file?: FileChange;
  /** The ids of the hunks that it stands for. */
  hunks: string[];
}

/** Lists what awaits review, by turn and file. */
export class ChangesView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private drawn: unknown;
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly changes: Changes,
    private readonly conversation: Conversation,
  ) {
    this.subscriptions = [
      this.changed,
      vscode.window.registerTreeDataProvider('belay.changesView', this),
      changes.onDidRefresh(() => {
        const now = [changes.turns, conversation.state.session];
        if (!isDeepStrictEqual(now, this.drawn)) {
          this.drawn = now;
          this.changed.fire(); // A click is lost if it comes while the rows are redrawn.
        }
      }),
    ];
  }

  getChildren(row?: Row): Row[] {
    const ids = ({ hunks }: FileChange) => hunks.map(({ id }) => id);
    if (!row) {
      return this.changes.turns.map((turn) => ({ turn, hunks: turn.files.flatMap(ids) })).reverse();
    }
    return row.file ? [] : row.turn.files.map((file) => ({ turn: row.turn, file, hunks: ids(file) }));
  }

  getTreeItem({ turn, file }: Row): vscode.TreeItem {
    if (!file) {
      return {
        label: `Turn ${turn.turn}`,
        description: brief(this.subjectOf(turn), 100),
        tooltip: `Turn ${turn.turn}: ${brief(this.subjectOf(turn), 500)}`,
        collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      };
    }
    const uri = vscode.Uri.parse(file.uri);
    const folder = nameOf(uri).split('/').slice(0, -1).join('/');
    return {
      resourceUri: uri,
      description: [folder, summaryOf(file)].filter(Boolean).join(' · '),
      command: { command: 'belay.showChange', title: 'Show the Change', arguments: [turn.turn, file] },
    };
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private subjectOf({ sessionId, sessionTitle, turn }: TurnChanges): string {
    const { state, transcript } = this.conversation;
    if (sessionId !== state.session) {
      return `of “${sessionTitle}”`;
    }
    return transcript.items.find((item) => item.kind === 'user' && item.point?.turn === turn)?.text ?? '';
  }
}

/** Says in a few words what became of a file. */
export function summaryOf({ status, fromUri, hunks }: FileChange): string {
  if (status !== 'modified') {
    return fromUri ? `moved from ${nameOf(vscode.Uri.parse(fromUri))}` : status;
  }
  const added = hunks.reduce((sum, { lines }) => sum + lines, 0);
  const removed = hunks.reduce((sum, { oldText }) => sum + linesIn(oldText).length, 0);
  return `+${added} −${removed}`;
}
