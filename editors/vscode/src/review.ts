import * as vscode from 'vscode';
import { findDocument } from './buffers';
import type { Change, Changes } from './changes';
import type { Conversation } from './conversation';
import type { Diffs } from './diffs';
import { nameOf, uriOf } from './files';
import { hidesRemovedLines } from './marks';
import type { Signs } from './signs';
import { count } from './text';

/** What a button is about. A key gives none, and is about the hunk at the cursor. */
export interface Target {
  hunks: string[];
}

export type Verdict = 'keep' | 'revert';

/** The commands that walk through the hunks, and keep, revert or comment on them. */
export class Review {
  /** Keys take effect one after another, so that each finds the cursor where the one before has left it. */
  private queue: Promise<unknown> = Promise.resolve();
  private isReverting = false;

  constructor(
    private readonly changes: Changes,
    private readonly conversation: Conversation,
    private readonly diffs: Diffs,
    private readonly signs: Signs,
  ) {}

  step(by: 1 | -1): Promise<void> {
    return this.inOrder(() => this.show(this.neighbour(by)));
  }

  /** Goes to the first hunk of a session's latest turn that has any. */
  showLatestTurn(sessionId: string): Promise<void> {
    return this.inOrder(() => {
      const latest = this.changes.turns.findLast((turn) => turn.sessionId === sessionId);
      return this.show(this.changes.all().find(({ turn }) => turn === latest));
    });
  }

  settleHunks(verdict: Verdict, target?: Target): Promise<void> {
    return target ? this.settle(verdict, target.hunks) : this.settleAndGoOn(verdict, () => this.atCursor());
  }

  settleFile(verdict: Verdict): Promise<void> {
    return this.settleAndGoOn(verdict, () => this.changes.in(this.cursor().uri));
  }

  keepAll(): Promise<void> {
    return this.inOrder(() => this.settle('keep', idsOf(this.changes.all())));
  }

  async revertAll(): Promise<void> {
    const all = this.changes.all();
    const files = [...new Set(all.map(({ file }) => nameOf(vscode.Uri.parse(file.uri))))];
    const question = `Revert what you have not kept in ${count(files.length, 'file')}?`;
    const detail = files.slice(0, 20).join('\n');
    if (all.length === 0 || (await vscode.window.showWarningMessage(question, { modal: true, detail }, 'Revert'))) {
      await this.settle('revert', idsOf(all));
    }
  }

  /** Sends a comment to the session that made the hunk. */
  async comment(target?: Target): Promise<void> {
    await this.inOrder(async () => {});
    const [change] = target ? this.changes.all().filter(({ hunk }) => target.hunks.includes(hunk.id)) : this.atCursor();
    if (!change) {
      return say('No change of Belay’s is at the cursor');
    }
    const label = `${nameOf(vscode.Uri.parse(change.file.uri))}:${change.hunk.line + 1}`;
    const text = await vscode.window.showInputBox({
      title: `Comment on the change at ${label}`,
      placeHolder: 'What should Belay do differently?',
      ignoreFocusOut: true,
    });
    if (text?.trim()) {
      const { sessionId } = change.turn;
      const context = { hunk: change.hunk.id };
      await this.conversation.showSession(sessionId);
      const said = { text: text.trim(), attached: [{ label: `Change at ${label}`, context }] };
      this.signs.reportFailure(await this.conversation.send(said, { sessionId, context: [context] }));
    }
  }

  private inOrder(work: () => Promise<void>): Promise<void> {
    // A key that is pressed while a revert waits for an answer must not act long afterwards.
    if (this.isReverting && this.conversation.state.asks.length > 0) {
      return this.signs.warn('Belay is waiting for your answer.');
    }
    const done = this.queue.then(() => this.changes.upToDate()).then(work);
    this.queue = done.catch(() => undefined);
    return done;
  }

  private async settle(verdict: Verdict, hunks: string[]): Promise<void> {
    if (hunks.length === 0) {
      say('Nothing awaits review');
    } else if (verdict === 'keep') {
      await this.changes.keep(hunks);
    } else {
      this.isReverting = true;
      this.signs.reportFailure(await this.changes.revert(hunks).finally(() => (this.isReverting = false)));
    }
  }

  private settleAndGoOn(verdict: Verdict, chosen: () => Change[]): Promise<void> {
    return this.inOrder(async () => {
      const hunks = idsOf(chosen());
      if (hunks.length === 0) {
        return say('No change of Belay’s is at the cursor');
      }
      const before = idsOf(this.changes.all());
      await this.settle(verdict, hunks);
      const after = this.changes.all();
      if (!after.some(({ hunk }) => hunks.includes(hunk.id))) {
        const later = before.slice(before.findIndex((id) => hunks.includes(id)));
        await this.show(after.find(({ hunk }) => later.includes(hunk.id)) ?? after[0]);
      }
    });
  }

  /** Returns the active tab's file. It has no line if the file is deleted, or is not text. */
  private cursor(): { uri?: vscode.Uri; line?: number } {
    const shown = uriOf(vscode.window.tabGroups.activeTabGroup.activeTab);
    const deleted = shown && this.diffs.deletedFile(shown);
    const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
    const editor = editors.find((editor) => editor?.document.uri.toString() === shown?.toString());
    return deleted ? { uri: deleted } : { uri: shown, line: editor?.selection.active.line };
  }

  private atCursor(): Change[] {
    const { uri, line } = this.cursor();
    const covers = (change: Change) =>
      line === undefined || (lineOf(change) <= line && line < lineOf(change) + Math.max(change.hunk.lines, 1));
    return this.changes.in(uri).filter(covers).slice(-1);
  }

  /** Returns the hunk after or before the cursor, going round at the ends. */
  private neighbour(by: 1 | -1): Change | undefined {
    const { uri, line = 0 } = this.cursor();
    const all = by > 0 ? this.changes.all() : this.changes.all().reverse();
    const here = idsOf(this.changes.in(uri));
    const [current] = idsOf(this.atCursor());
    const beyond = all.find(
      (change) => here.includes(change.hunk.id) && change.hunk.id !== current && (lineOf(change) - line) * by > 0,
    );
    return beyond ?? all[(all.findLastIndex(({ hunk }) => here.includes(hunk.id)) + 1) % all.length];
  }

  private async show(change?: Change): Promise<void> {
    if (!change) {
      return say('Nothing awaits review');
    }
    const { turn, file, hunk } = change;
    const uri = vscode.Uri.parse(file.uri);
    const document =
      file.status !== 'deleted' && (await vscode.workspace.openTextDocument(uri).then(undefined, () => undefined));
    if (document) {
      const start = new vscode.Position(lineOf(change), 0);
      const editor = await vscode.window.showTextDocument(document, { selection: new vscode.Range(start, start) });
      editor.revealRange(
        new vscode.Range(start, start.translate(hunk.lines)),
        vscode.TextEditorRevealType.InCenterIfOutsideViewport,
      );
      if (hidesRemovedLines(document, hunk)) {
        await vscode.commands.executeCommand('editor.action.showHover', { focus: 'noAutoFocus' });
      }
    } else if (file.status === 'deleted') {
      await this.diffs.showTurn(turn.turn, file);
    } else {
      await vscode.commands.executeCommand('vscode.open', uri);
    }
    const all = idsOf(this.changes.all());
    say(`Change ${all.indexOf(hunk.id) + 1} of ${all.length}`);
  }
}

function idsOf(changes: Change[]): string[] {
  return changes.map(({ hunk }) => hunk.id);
}

/** Returns the line on which a hunk is marked. Lines that were removed from a file's end are marked on its last. */
function lineOf({ file, hunk }: Change): number {
  return Math.min(hunk.line, (findDocument(file.uri)?.lineCount ?? Infinity) - 1);
}

function say(text: string): void {
  vscode.window.setStatusBarMessage(`Belay: ${text}`, 5000);
}
