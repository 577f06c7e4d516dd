// VS Code's TypeScript extension checks only the files that have a tab. Its server checks any file that it is asked about.
import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs/promises';
import * as vscode from 'vscode';
import type { FileError } from './protocol';
import { provide } from './providers';

const LANGUAGES: Record<string, string> = {
  typescript: 'typescript',
  typescriptreact: 'typescript',
  javascript: 'javascript',
  javascriptreact: 'javascript',
};

/** No more than this many files that use changed ones are checked, and no more symbols are followed to find them. */
const MOST = 30;

interface Reply {
  body?: { start: { line: number }; text: string; category: string }[];
}

/** Reports whether a document is one for the TypeScript server. */
export function isScript({ languageId }: vscode.TextDocument): boolean {
  return languageId in LANGUAGES;
}

/**
 * Belay opens no file that some editor might write back differently, such as one with no final newline. This opens
 * such a script, to have it checked, if VS Code would leave its bytes alone.
 */
export async function openScript(uri: vscode.Uri): Promise<vscode.TextDocument | undefined> {
  try {
    const bytes = /\.[cm]?[jt]sx?$/.test(uri.path) && (await fs.readFile(uri.fsPath, { flag: 'r+' }));
    return bytes && isUtf8(bytes) && !bytes.includes('\r') ? await vscode.workspace.openTextDocument(uri) : undefined;
  } catch {
    return undefined; // It does not exist yet, or is read-only.
  }
}

/** Reports whether the user has left the checking of a script on. */
export function isValidated(document: vscode.TextDocument): boolean {
  const config = vscode.workspace.getConfiguration(undefined, document);
  return ['js/ts.validate.enabled', `${LANGUAGES[document.languageId]}.validate.enable`].every(
    (name) => config.get(name) !== false,
  );
}

/** Returns a file's errors once its project is loaded, or undefined if the server is off or does not know the file. */
export async function scriptErrors(uri: vscode.Uri): Promise<FileError[] | undefined> {
  const ask = (request: string) =>
    vscode.commands.executeCommand<Reply | undefined>('typescript.tsserverRequest', request, { file: uri.fsPath });
  try {
    const replies = await Promise.all(['syntacticDiagnosticsSync', 'semanticDiagnosticsSync'].map(ask));
    if (!replies.every((reply) => reply?.body)) {
      return undefined;
    }
    return replies
      .flatMap((reply) => reply?.body ?? [])
      .filter(({ category }) => category === 'error')
      .map(({ start, text }) => ({ uri: uri.toString(), line: start.line - 1, message: text }));
  } catch {
    return undefined;
  }
}

/** Returns the files of the workspace that use what some scripts declare at their top level. */
export async function dependents(scripts: vscode.TextDocument[]): Promise<vscode.Uri[]> {
  const declared = await Promise.all(
    scripts.map(async ({ uri }) =>
      (await provide<vscode.DocumentSymbol>('DocumentSymbol', uri)).map(({ selectionRange }) => [
        uri,
        selectionRange.start,
      ]),
    ),
  );
  const references = await Promise.all(
    declared
      .flat()
      .slice(0, MOST)
      .map((at) => provide<vscode.Location>('Reference', ...at)),
  );
  const files = new Map(references.flat().map(({ uri }) => [uri.toString(), uri]));
  return [...files.values()]
    .filter((uri) => vscode.workspace.getWorkspaceFolder(uri) && !uri.path.includes('/node_modules/'))
    .slice(0, MOST);
}
