import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import { placeOf } from './files';
import type { Attachment } from './messages';

/** What is to go with the next message: the editor's selection, and what the user has attached. */
export class Attachments implements vscode.Disposable {
  private selection?: Attachment;
  /** The selection that was last sent or left out, which is not offered again unasked. */
  private spent?: Attachment;
  private others: Attachment[] = [];
  /** The server takes an image only as a file, so those that are pasted go here. */
  private folder?: string;
  private pasted = 0;
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly changed: (labels: string[]) => void) {
    this.subscriptions = [
      vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
        const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
        if (kind === Keyboard || kind === Mouse) {
          this.spent = undefined;
        }
        this.follow(textEditor);
      }),
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
    ];
  }

  offerSelection(): void {
    this.spent = undefined;
    this.follow(vscode.window.activeTextEditor);
  }

  add(attachment: Attachment): void {
    if (!this.others.some(({ context }) => isDeepStrictEqual(context, attachment.context))) {
      this.others.push(attachment);
      this.announce();
    }
  }

  remove(attachments: Attachment[]): void {
    this.others = this.others.filter((other) => !attachments.includes(other));
    this.announce();
  }

  paste(image: ArrayBuffer): void {
    this.folder ??= fs.mkdtempSync(path.join(tmpdir(), 'belay-pasted-'));
    const file = path.join(this.folder, `Image ${++this.pasted}`);
    fs.writeFileSync(file, new Uint8Array(image));
    this.add(fileAttachment(vscode.Uri.file(file)));
  }

  drop(index: number): void {
    const dropped = this.all()[index];
    this.others = this.others.filter((other) => other !== dropped);
    if (dropped === this.selection) {
      [this.spent, this.selection] = [dropped, undefined];
    }
    this.announce();
  }

  take(): { selection?: Attachment; others: Attachment[] } {
    const taken = { selection: this.selection, others: this.others };
    this.spent = this.selection ?? this.spent;
    [this.selection, this.others] = [undefined, []];
    this.announce();
    return taken;
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
    if (this.folder) {
      fs.rmSync(this.folder, { recursive: true, force: true });
    }
  }

  private follow(editor?: vscode.TextEditor): void {
    if (editor && editor.document.uri.scheme !== 'file') {
      return; // such as the Output view
    }
    const before = this.selection?.label;
    const now = editor && !editor.selection.isEmpty ? selectionIn(editor) : undefined;
    this.selection = isDeepStrictEqual(now, this.spent) ? undefined : now;
    if (this.selection?.label !== before) {
      this.announce();
    }
  }

  private all(): Attachment[] {
    return this.selection ? [this.selection, ...this.others] : this.others;
  }

  private announce(): void {
    this.changed(this.all().map(({ label }) => label));
  }
}

export function fileAttachment(uri: vscode.Uri): Attachment {
  return { label: path.basename(uri.fsPath), context: { uri: uri.toString() } };
}

function selectionIn({ document, selection }: vscode.TextEditor): Attachment {
  const { start, end } = selection;
  const lines = new Set([start.line + 1, end.character === 0 ? end.line : end.line + 1]);
  return {
    label: `${path.basename(document.fileName)}:${[...lines].join('-')}`,
    context: placeOf(document, selection),
  };
}
