// Where the user is in the editor, which goes with each message unless they have turned that off.
import * as path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import { errorIn, isError } from './diagnostics';
import { nameOf, openUris, positionOf } from './files';
import type { Whereabouts } from './messages';
import type { Context, EditorState } from './protocol';
import { count } from './text';

/** Returns where the user is, if that is to be shared. The selection is the one that the chat shows as going along. */
export function editorState(selection?: Context): EditorState | undefined {
  if (!isShared()) {
    return undefined;
  }
  const state = observe();
  return selection && 'uri' in selection && selection.uri === state.uri
    ? { ...state, selection: selection.range }
    : state;
}

export async function toggleSharing(): Promise<void> {
  await vscode.workspace.getConfiguration('belay').update('shareEditor', !isShared(), true);
}

/** Keeps the chat's account of what would go up to date. */
export function showWhereabouts(conversation: Conversation): vscode.Disposable {
  const show = () => {
    const whereabouts = describe(observe());
    if (!isDeepStrictEqual(whereabouts, conversation.state.whereabouts)) {
      conversation.update({ whereabouts });
    }
  };
  show();
  return vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(show),
    vscode.window.onDidChangeTextEditorSelection(show),
    vscode.window.onDidChangeTextEditorVisibleRanges(show),
    vscode.window.tabGroups.onDidChangeTabs(show),
    vscode.languages.onDidChangeDiagnostics(show),
    vscode.workspace.onDidChangeConfiguration(show),
  );
}

function isShared(): boolean {
  return vscode.workspace.getConfiguration('belay').get('shareEditor', true);
}

function observe(): EditorState {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  const editors = visibleTextEditors.filter(({ document }) => document.uri.scheme === 'file');
  const active = editors.find((editor) => editor === activeTextEditor);
  const errors = editors.flatMap(({ document, visibleRanges }) =>
    vscode.languages
      .getDiagnostics(document.uri)
      .filter((found) => isError(found) && visibleRanges.some((range) => range.intersection(found.range)))
      .map((found) => errorIn(document.uri, found)),
  );
  return {
    uri: active?.document.uri.toString(),
    position: active && positionOf(active.selection.active),
    openUris: openUris(),
    errors,
  };
}

function describe({ uri, position, openUris, errors }: EditorState): Whereabouts | undefined {
  if (openUris.length === 0) {
    return undefined;
  }
  const name = (uri: string) => nameOf(vscode.Uri.parse(uri));
  const cursor = uri && position && `${name(uri)}:${position.line + 1}`;
  const label = [
    cursor && path.basename(cursor),
    `${openUris.length} open`,
    errors.length > 0 && count(errors.length, 'error'),
  ];
  const detail = [
    cursor && `Cursor: ${cursor}`,
    `Open: ${openUris.map(name).join(', ')}`,
    ...errors.map((error) => `Error: ${name(error.uri)}:${error.line + 1}: ${error.message}`),
  ];
  return { shared: isShared(), label: label.filter(Boolean).join(' · '), detail: detail.filter(Boolean).join('\n') };
}
