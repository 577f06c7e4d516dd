// Files by the names that the chat uses: relative to the first folder, as the server's are.
import * as path from 'node:path';
import * as vscode from 'vscode';
import type { Place } from './protocol';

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

export async function completions(query: string): Promise<string[]> {
  const anyCase = (query.split('/').at(-1) ?? '')
    .replace(/[^\p{L}\p{N}._-]/gu, '?')
    .replace(/[a-z]/gi, (c) => `[${c.toLowerCase()}${c.toUpperCase()}]`);
  const found = await vscode.workspace.findFiles(
    `**/*${anyCase}${anyCase && '*'}`,
    '**/{node_modules,.git,.venv}/**',
    500,
  );
  const names = found.map(nameOf).filter((name) => name.toLowerCase().includes(query.toLowerCase()));
  return names.sort((a, b) => a.length - b.length).slice(0, 12);
}

export function placeOf(document: vscode.TextDocument, { start, end }: vscode.Range): Place {
  const plain = ({ line, character }: vscode.Position) => ({ line, character });
  return { uri: document.uri.toString(), range: { start: plain(start), end: plain(end) } };
}
