import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import { fileNamed, nameOf } from './files';
import type { FileChange } from './protocol';
import { linesIn } from './text';

const SCHEME = 'belay-diff';

/** Shows proposed and past changes in VS Code's own diff editor. */
export class Diffs implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly texts = new Map<string, string>();
  /** The deleted files that are shown, by the empty side of their diffs. */
  private readonly deleted = new Map<string, vscode.Uri>();
  private serial = 0;
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly conversation: Conversation) {
    this.subscriptions = [
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) =>
        [this.texts, this.deleted].forEach((held) => held.delete(uri.toString())),
      ),
      conversation.onDidPost((message) => message.type === 'state' && this.closeAnswered()),
    ];
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? '';
  }

  async showAsk(id: number): Promise<void> {
    const patch = this.conversation.state.asks.find((ask) => ask.id === id)?.detail ?? '';
    const name = /^\+\+\+ b\/(.*)$/m.exec(patch)?.[1] ?? 'change';
    const uri = (await fileNamed(name)) ?? (await fileNamed(`/${name}`));
    const [before, after] = sides(patch, uri ? await linesOf(uri) : []);
    await vscode.commands.executeCommand(
      'vscode.diff',
      this.hold(name, before),
      this.hold(name, after, String(id)),
      `${name} (proposed)`,
    );
  }

  /** Compares a file as it is with how it would be without one turn's changes. */
  async showTurn(turn: number, file: FileChange): Promise<void> {
    const uri = vscode.Uri.parse(file.uri);
    const name = nameOf(uri);
    const lines = file.status === 'deleted' ? [] : await linesOf(uri);
    for (const hunk of file.hunks.toSorted((a, b) => b.line - a.line)) {
      lines.splice(hunk.line, hunk.lines, ...linesIn(hunk.oldText));
    }
    const after = file.status === 'deleted' ? this.hold(name, []) : uri;
    if (after !== uri) {
      this.deleted.set(after.toString(), uri);
    }
    await vscode.commands.executeCommand('vscode.diff', this.hold(name, lines), after, `${name} (turn ${turn})`);
  }

  /** Returns the deleted file that one side of a diff stands for. */
  deletedFile(side: vscode.Uri): vscode.Uri | undefined {
    return this.deleted.get(side.toString());
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private hold(name: string, lines: string[], ask = ''): vscode.Uri {
    const uri = vscode.Uri.from({
      scheme: SCHEME,
      path: `/${name.replace(/^\/+/, '')}`,
      query: String(this.serial++),
      fragment: ask,
    });
    this.texts.set(uri.toString(), lines.map((line) => `${line}\n`).join(''));
    return uri;
  }

  private closeAnswered(): void {
    const open = new Set(['', ...this.conversation.state.asks.map(({ id }) => String(id))]);
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const stale = tabs.filter(
      ({ input }) =>
        input instanceof vscode.TabInputTextDiff &&
        input.modified.scheme === SCHEME &&
        !open.has(input.modified.fragment),
    );
    if (stale.length > 0) {
      void vscode.window.tabGroups.close(stale, true);
    }
  }
}

async function linesOf(uri: vscode.Uri): Promise<string[]> {
  return linesIn((await vscode.workspace.openTextDocument(uri)).getText());
}

/** Returns the two sides of a unified diff. What it leaves out is the same on both, and comes from the file. */
function sides(patch: string, file: string[]): [string[], string[]] {
  const before: string[] = [];
  const after: string[] = [];
  const copyUpTo = (line: number) => {
    for (const text of file.slice(before.length, line)) {
      before.push(text);
      after.push(text);
    }
  };
  for (const line of linesIn(patch).slice(2)) {
    const start = /^@@ -(\d+)/.exec(line)?.[1];
    if (start) {
      copyUpTo(Math.max(0, Number(start) - 1));
    }
    if (/^[ -]/.test(line)) {
      before.push(line.slice(1));
    }
    if (/^[ +]/.test(line)) {
      after.push(line.slice(1));
    }
  }
  copyUpTo(file.length);
  return [before, after];
}
