import * as vscode from 'vscode';
import type { Change, Changes } from './changes';
import { summaryOf } from './changesView';
import type { Hunk } from './protocol';
import { brief, count, linesIn, literal, visible } from './text';

/** Where more lines were removed than added, this many share the last line, and the rest are counted. */
const SHARED = 3;
/** A removed line is cut to this many characters. */
const WIDTH = 200;
/** VS Code does not say how wide an editor is, so this many columns are taken to be in view. */
const IN_VIEW = 80;

/** Marks the agent's hunks in editors, each with its buttons above it and the lines that it removed beside it. */
export class Marks implements vscode.CodeLensProvider, vscode.Disposable {
  readonly onDidChangeCodeLenses: vscode.Event<void>;
  private readonly added = decoration(
    { backgroundColor: new vscode.ThemeColor('diffEditor.insertedLineBackground') },
    'editorOverviewRuler.addedForeground',
  );
  private readonly gap = decoration(
    {
      borderWidth: '2px 0 0 0',
      borderStyle: 'solid',
      borderColor: new vscode.ThemeColor('editorGutter.deletedBackground'),
    },
    'editorOverviewRuler.deletedForeground',
  );
  /** An extension cannot put lines of its own between a document's, so removed ones go at the ends of lines. */
  private readonly removed = vscode.window.createTextEditorDecorationType({
    after: {
      margin: '0 0 0 2ch',
      color: new vscode.ThemeColor('editor.foreground'),
      backgroundColor: new vscode.ThemeColor('diffEditor.removedTextBackground'),
      textDecoration: 'line-through',
    },
  });
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly changes: Changes) {
    this.onDidChangeCodeLenses = changes.onDidRefresh;
    this.subscriptions = [
      this.added,
      this.gap,
      this.removed,
      vscode.languages.registerCodeLensProvider({ scheme: 'file' }, this),
      changes.onDidRefresh(() => this.decorate()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.decorate()),
      vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('belay') && this.decorate()),
    ];
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    return this.changesIn(document).flatMap(({ turn, file, hunk }) => {
      const target = [{ hunks: [hunk.id] }];
      const whole = file.status === 'modified' ? [] : [{ title: literal(`File ${summaryOf(file)}`), command: '' }];
      return [
        { title: 'Keep', command: 'belay.keep', arguments: target },
        { title: 'Revert', command: 'belay.revert', arguments: target },
        { title: 'Comment', command: 'belay.commentOnHunk', arguments: target },
        { title: 'Compare', command: 'belay.showChange', arguments: [turn.turn, file] },
        ...whole,
      ].map((command) => new vscode.CodeLens(rangeOf(hunk), command));
    });
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private changesIn({ uri }: vscode.TextDocument): Change[] {
    return this.changes.in(uri).filter(({ file }) => file.status !== 'deleted');
  }

  private decorate(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const hunks = this.changesIn(document).map(({ hunk }) => hunk);
      const mark = (hunk: Hunk): vscode.DecorationOptions => ({
        range: rangeOf(hunk),
        hoverMessage: hunk.oldText
          ? new vscode.MarkdownString('Before Belay:').appendCodeblock(
              hunk.oldText.replaceAll('```', "'''").trimEnd(),
              document.languageId,
            )
          : undefined,
      });
      editor.setDecorations(this.added, hunks.filter(({ lines }) => lines > 0).map(mark));
      editor.setDecorations(this.gap, hunks.filter(({ lines, oldText }) => lines === 0 && oldText).map(mark));
      editor.setDecorations(this.removed, showsRemovedLines() ? hunks.flatMap((hunk) => beside(document, hunk)) : []);
    }
  }
}

/** Reports whether a hunk has removed more than can be read beside it, line for line. */
export function hidesRemovedLines(document: vscode.TextDocument, hunk: Hunk): boolean {
  const isCrowded = linesIn(hunk.oldText).length > Math.max(hunk.lines, 1);
  const isFar = beside(document, hunk).some(
    ({ range, renderOptions }) => range.end.character + (renderOptions?.after?.contentText?.length ?? 0) > IN_VIEW,
  );
  return showsRemovedLines() && (isCrowded || isFar);
}

function showsRemovedLines(): boolean {
  return vscode.workspace.getConfiguration('belay').get('showRemovedLines', true);
}

/** Puts each removed line after the line that took its place, or if none did, after the line above the gap. */
function beside(document: vscode.TextDocument, { line, lines, oldText }: Hunk): vscode.DecorationOptions[] {
  const texts = linesIn(oldText).map((text) => visible(brief(text, WIDTH)));
  const rest = texts.splice(Math.max(lines, 1) - 1);
  const more = rest.length > SHARED ? [count(rest.length - SHARED, 'more line')] : [];
  const last = [...(lines === 0 && line > 0 ? [''] : []), ...rest.slice(0, SHARED), ...more].join(' ↵ ').trim();
  const first = lines > 0 ? line : Math.max(line - 1, 0);
  return [...texts, last].flatMap((contentText, i) => {
    const end = document.validatePosition(new vscode.Position(first + i, 1 << 20));
    return contentText ? { range: new vscode.Range(end, end), renderOptions: { after: { contentText } } } : [];
  });
}

function decoration(look: vscode.DecorationRenderOptions, ruler: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    ...look,
    isWholeLine: true,
    overviewRulerColor: new vscode.ThemeColor(ruler),
  });
}

function rangeOf({ line, lines }: Hunk): vscode.Range {
  return new vscode.Range(line, 0, line + Math.max(lines - 1, 0), 1 << 20);
}
