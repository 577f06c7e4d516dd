// What the server asks of the editor's documents. None of it moves the focus.
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';

export function findDocument(uri: string): vscode.TextDocument | undefined {
  const wanted = vscode.Uri.parse(uri).toString();
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === wanted);
}

export function serveDocuments(client: LanguageClient): vscode.Disposable {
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
  // The library sends notifications in its own time, but always before a later request.
  const flush = async () => void (await client.sendRequest('belay/commands', {}));

  return vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument((change) => change.contentChanges.length > 0 && revive(change.document)),
    vscode.workspace.onDidSaveTextDocument(revive),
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
    client.onRequest('belay/reload', async ({ uris }: { uris: string[] }) => {
      const documents = uris.flatMap((uri) => findDocument(uri) ?? []);
      await Promise.all(
        documents.map(async (document) => {
          if (!document.isDirty && !(await catchUp(document))) {
            deleted.add(document);
            await client.sendNotification('textDocument/didClose', { textDocument: { uri: document.uri.toString() } });
          }
        }),
      );
      await flush();
    }),
  );
}

/** Waits a moment for VS Code to read a changed file again, and reports whether the file exists. */
async function catchUp(document: vscode.TextDocument): Promise<boolean> {
  let text: string;
  try {
    text = await vscode.workspace.decode(await vscode.workspace.fs.readFile(document.uri), { uri: document.uri });
  } catch {
    return false;
  }
  const bare = (s: string) => s.replaceAll('\r', '');
  for (let waited = 0; waited < 3000 && !document.isDirty && bare(document.getText()) !== bare(text); waited += 25) {
    await sleep(25);
  }
  return true;
}

/** VS Code can skip formatting only for the active editor. For any other, what it did on saving is put right after. */
async function saveAsItIs(document: vscode.TextDocument): Promise<void> {
  const { version } = document;
  const text = document.getText();
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const active = tab instanceof vscode.TabInputTextDiff ? tab.modified : tab instanceof vscode.TabInputText && tab.uri;
  if (active && active.toString() === document.uri.toString()) {
    await vscode.commands.executeCommand('workbench.action.files.saveWithoutFormatting');
    return;
  }
  await document.save();
  if (document.version !== version && !document.isDirty && vscode.window.activeTextEditor?.document !== document) {
    await vscode.workspace.fs.writeFile(
      document.uri,
      await vscode.workspace.encode(text, { encoding: document.encoding }),
    );
    await catchUp(document);
  }
}
