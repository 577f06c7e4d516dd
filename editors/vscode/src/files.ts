// Files by the names that the chat uses: relative to the first folder, as the server's are.
import * as path from 'node:path';
import * as vscode from 'vscode';
import type { Place, Position, Range } from './protocol';

function root(): string {
  return vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? '/';
}

export function nameOf(uri: vscode.Uri): string {
  const relative = path.relative(root(), uri.fsPath);
  return relative.startsWith('..') ? uri.fsPath : relative.replaceAll(path.sep, '/');
}

/** Returns the file of the workspace that has a name. */
export async function fileNamed(name: string): Promise<vscode.Uri | undefined> {
  const uri = vscode.Uri.file(path.resolve(root(), name));
  const stat = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
  return stat && stat.type & vscode.FileType.File && vscode.workspace.getWorkspaceFolder(uri) ? uri : undefined;
}

/** Returns the names of the files and folders that match. A folder's ends in a slash. */
export async function completions(query: string): Promise<string[]> {
  const anyCase = (query.split('/').findLast(Boolean) ?? '')
    .replace(/[^\p{L}\p{N}._-]/gu, '?')
    .replace(/[a-z]/gi, (c) => `[${c.toLowerCase()}${c.toUpperCase()}]`);
  const globs = anyCase ? [`**/*${anyCase}*`, `**/*${anyCase}*/**`] : ['**/*'];
  const found = await Promise.all(
    globs.map((glob) => vscode.workspace.findFiles(glob, '**/{node_modules,.git,.venv}/**', 500)),
  );
  const files = found.flat().map(nameOf);
  const folders = files
    .filter((name) => !path.isAbsolute(name))
    .flatMap((name) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index + 1)));
  return [...new Set([...folders, ...files])]
    .filter((name) => name.toLowerCase().includes(query.toLowerCase()))
    .sort((a, b) => a.length - b.length)
    .slice(0, 12);
}

export function positionOf({ line, character }: vscode.Position): Position {
  return { line, character };
}

export function rangeOf({ start, end }: vscode.Range): Range {
  return { start: positionOf(start), end: positionOf(end) };
}

export function placeOf(document: vscode.TextDocument, range: vscode.Range): Place {
  return { uri: document.uri.toString(), range: rangeOf(range) };
}

/** Returns what a tab shows. Of a diff, that is the changed side. */
export function uriOf(tab?: vscode.Tab): vscode.Uri | undefined {
  const input = tab?.input;
  if (input instanceof vscode.TabInputTextDiff) {
    return input.modified;
  }
  return input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom ? input.uri : undefined;
}

/** Returns the files that have a tab. */
export function openUris(): string[] {
  const shown = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.flatMap((tab) => uriOf(tab) ?? []));
  return [...new Set(shown.filter(({ scheme }) => scheme === 'file').map(String))];
}

/** The server and VS Code may spell one URI differently. */
export function isSame(spelt: string, uri?: vscode.Uri): boolean {
  return vscode.Uri.parse(spelt).toString() === uri?.toString();
}
