// What the server asks of the editor's documents. None of it moves the focus.
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { catchUp, findDocument } from './buffers';
import { saveAsItIs, savesItself } from './saving';

/** Serves the requests. It calls back when the server has been told that an open file is gone. */
export function serveDocuments(client: LanguageClient, onGone: () => void): vscode.Disposable {
  // VS Code keeps the document of a deleted file, which the server must not take for the file.
  const deleted = new Set<vscode.TextDocument>();
  const revive = async (document?: vscode.TextDocument) => {
    if (document && deleted.delete(document)) {
      await client.sendNotification(
        'textDocument/didOpen',
        client.code2ProtocolConverter.asOpenTextDocumentParams(document),
      );
    }
  };
  const reload = async (document: vscode.TextDocument) => {
    if (!document.isDirty && !(await catchUp(document)) && !deleted.has(document)) {
      deleted.add(document);
      await client.sendNotification('textDocument/didClose', { textDocument: { uri: document.uri.toString() } });
      onGone();
    }
  };
  const watcher = vscode.workspace.createFileSystemWatcher('**', false, true);
  // The library sends notifications in its own time, but always before a later request.
  const flush = async () => void (await client.sendRequest('belay/commands', {}));

  return vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument((change) => change.contentChanges.length > 0 && revive(change.document)),
    vscode.workspace.onDidSaveTextDocument(revive),
    watcher,
    watcher.onDidCreate((uri) => revive(findDocument(uri.toString()))),
    watcher.onDidDelete((gone) => {
      const inside = vscode.workspace.textDocuments.filter(({ uri }) =>
        `${uri.toString()}/`.startsWith(`${gone.toString()}/`),
      );
      return client.isRunning() && Promise.all(inside.map(reload));
    }),
    client.onRequest('belay/open', async ({ uri }: { uri: string }) => {
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
      await catchUp(document);
      await revive(document);
      await flush();
    }),
    client.onRequest('belay/save', async ({ uri, version }: { uri: string; version: number }) => {
      const document = findDocument(uri);
      if (document?.version === version) {
        await saveAsItIs(document);
      }
      await flush();
    }),
    client.onRequest('belay/autosave', async ({ uris }: { uris: string[] }) => {
      for (const document of uris.flatMap((uri) => findDocument(uri) ?? []).filter(savesItself)) {
        await saveAsItIs(document);
      }
      await flush();
    }),
    client.onRequest('belay/reload', async ({ uris }: { uris: string[] }) => {
      await Promise.all(uris.flatMap((uri) => findDocument(uri) ?? []).map(reload));
      await flush();
    }),
  );
}
