// Puts the model's questions about code to the user's other extensions. It changes no document.
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { rangeOf } from './files';
import type { Navigation } from './protocol';
import { provide } from './providers';
import { messageOf } from './server';
import { isScript, scriptErrors } from './typescript';

/** A language's server is given this long to start, the first time that it is needed. */
const START_MS = 5000;

type Found = vscode.Location | vscode.LocationLink;
type Declared = vscode.SymbolInformation & { children?: vscode.DocumentSymbol[]; selectionRange?: vscode.Range };

export function serveNavigation(client: LanguageClient): vscode.Disposable {
  const waitedFor = new Set<string>();
  return client.onRequest('belay/navigate', async (request: Navigation) => {
    try {
      const document = request.uri ? await vscode.workspace.openTextDocument(vscode.Uri.parse(request.uri)) : undefined;
      const served = !document || (await isServed(document, waitedFor.has(document.languageId) ? 0 : START_MS));
      if (document) {
        waitedFor.add(document.languageId);
      }
      const result = await answer(request, document?.uri);
      const isEmpty = Object.values(result).every(({ length }) => length === 0);
      return isEmpty && !served ? { fault: 'No language server in VS Code answers for this file.' } : result;
    } catch (error) {
      return { fault: messageOf(error) };
    }
  });
}

/** VS Code does not say which languages have a server, but one that is ready lists a file's symbols. */
async function isServed(document: vscode.TextDocument, waitMs: number): Promise<boolean> {
  if (isScript(document)) {
    await scriptErrors(document.uri); // Until its project is loaded, TypeScript answers from the open files alone.
  }
  const deadline = Date.now() + (document.languageId === 'plaintext' ? 0 : waitMs);
  while ((await provide('DocumentSymbol', document.uri)).length === 0) {
    if (Date.now() >= deadline) {
      return false;
    }
    await sleep(100);
  }
  return true;
}

async function answer(
  { kind, position, query, newName }: Navigation,
  uri?: vscode.Uri,
): Promise<{ locations: object[] } | { text: string } | { changes: object[] }> {
  const at = [uri, position && new vscode.Position(position.line, position.character)];
  switch (kind) {
    case 'definition':
      return { locations: (await provide<Found>('Definition', ...at)).map(locationOf) };
    case 'references':
      return { locations: (await provide<Found>('Reference', ...at)).map(locationOf) };
    case 'symbols': {
      const symbols = await (query
        ? provide<Declared>('WorkspaceSymbol', query)
        : provide<Declared>('DocumentSymbol', uri));
      return { locations: symbols.flatMap((symbol) => flatten(symbol, symbol.location)) };
    }
    case 'hover': {
      const parts = (await provide<vscode.Hover>('Hover', ...at)).flatMap(({ contents }) => contents);
      const texts = parts.map((part) => (typeof part === 'string' ? part : part.value).trim());
      return { text: texts.filter(Boolean).join('\n\n') };
    }
    case 'rename':
      return rename(
        await vscode.commands.executeCommand<vscode.WorkspaceEdit | undefined>(
          'vscode.executeDocumentRenameProvider',
          ...at,
          newName,
        ),
      );
  }
}

function locationOf(found: Found): object {
  return 'targetUri' in found
    ? { uri: found.targetUri.toString(), range: rangeOf(found.targetSelectionRange ?? found.targetRange) }
    : { uri: found.uri.toString(), range: rangeOf(found.range) };
}

function flatten(symbol: Declared | vscode.DocumentSymbol, { uri, range }: vscode.Location): object[] {
  const location = new vscode.Location(uri, symbol.selectionRange ?? range);
  return [
    { ...locationOf(location), name: symbol.name, kind: vscode.SymbolKind[symbol.kind] },
    ...(symbol.children ?? []).flatMap((child) => flatten(child, location)),
  ];
}

function rename(edit?: vscode.WorkspaceEdit & { _allEntries?(): unknown[] }): { changes: object[] } {
  const entries = edit?.entries() ?? [];
  // The public API lists only an edit's changes to text, and half a rename would break the code.
  if ((edit?._allEntries?.().length ?? 0) > entries.flatMap(([, edits]) => edits).length) {
    throw new Error('This rename would create, move or delete files.');
  }
  return {
    changes: entries.map(([uri, edits]) => ({
      uri: uri.toString(),
      edits: edits.map(({ range, newText }) => ({ range: rangeOf(range), newText })),
    })),
  };
}
