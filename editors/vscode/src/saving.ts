// Gets the agent's text to the disk as it is. VS Code runs formatters and the like on each save, and can be told
// not to only for the active editor.
import * as vscode from 'vscode';
import { TextDocumentEdit, type LanguageClient, type WorkspaceEdit } from 'vscode-languageclient/node';
import { catchUp, findDocument } from './buffers';
import { isError } from './diagnostics';

/**
 * Makes an edit by way of the disk if saving would tidy it, and reports whether it did. VS Code reads the file
 * again as one step of the undo history, where tidying and putting back would add two more.
 */
export async function editOnDisk(client: LanguageClient, { documentChanges }: WorkspaceEdit): Promise<boolean> {
  const [change, another] = documentChanges ?? [];
  if (another || !TextDocumentEdit.is(change)) {
    return false;
  }
  const document = findDocument(change.textDocument.uri);
  if (!document || isActive(document) || !tidiesOnSave(document)) {
    return false;
  }
  const edits = await client.protocol2CodeConverter.asTextEdits(change.edits.filter((edit) => 'newText' in edit));
  const before = document.getText();
  const after = edited(document, edits);
  const untouched = () => !document.isDirty && document.version === change.textDocument.version;
  try {
    if (!(await holds(document, before)) || !untouched()) {
      return false;
    }
    await write(document, after);
  } catch {
    return false; // the file is gone, or read-only
  }
  await catchUp(document);
  if (document.getText() !== after) {
    // The user began to type, or VS Code does not watch this file.
    if (await holds(document, after)) {
      await write(document, before);
    }
    return false;
  }
  await client.sendNotification(
    'textDocument/didSave',
    client.code2ProtocolConverter.asSaveTextDocumentParams(document, true),
  );
  return true;
}

/** Saves a document. If it is not the active one, what VS Code does to it on saving is put right after. */
export async function saveAsItIs(document: vscode.TextDocument): Promise<void> {
  if (isActive(document)) {
    await vscode.commands.executeCommand('workbench.action.files.saveWithoutFormatting');
    return;
  }
  const { version } = document;
  const text = document.getText();
  await document.save();
  if (document.version !== version && !document.isDirty && vscode.window.activeTextEditor?.document !== document) {
    await write(document, text);
    await catchUp(document);
  }
}

/** Reports whether a document has unsaved work that VS Code would soon save unasked. */
export function savesItself(document: vscode.TextDocument): boolean {
  const config = vscode.workspace.getConfiguration('files', document);
  const heldBack =
    (config.get('autoSaveWhenNoErrors') && vscode.languages.getDiagnostics(document.uri).some(isError)) ||
    (config.get('autoSaveWorkspaceFilesOnly') && !vscode.workspace.getWorkspaceFolder(document.uri));
  return document.isDirty && config.get('autoSave') !== 'off' && !heldBack;
}

/** Reports whether saving the active tab saves this document, and no other. */
function isActive(document: vscode.TextDocument): boolean {
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  if (tab instanceof vscode.TabInputTextDiff) {
    return findDocument(tab.modified.toString()) === document && !findDocument(tab.original.toString())?.isDirty;
  }
  return tab instanceof vscode.TabInputText && findDocument(tab.uri.toString()) === document;
}

function tidiesOnSave(document: vscode.TextDocument): boolean {
  const config = vscode.workspace.getConfiguration(undefined, document);
  return [
    ...Object.values(config.get<Record<string, unknown>>('editor.codeActionsOnSave') ?? {}),
    config.get('editor.formatOnSave'),
    config.get('files.trimTrailingWhitespace'),
    config.get('files.trimFinalNewlines'),
    config.get('files.insertFinalNewline'),
  ].some((value) => value && value !== 'never');
}

/** Returns the text that edits, which come in order, would give a document. */
function edited(document: vscode.TextDocument, edits: vscode.TextEdit[]): string {
  const eol = document.eol === vscode.EndOfLine.CRLF ? '\r\n' : '\n';
  return edits.reduceRight(
    (text, { range, newText }) =>
      text.slice(0, document.offsetAt(range.start)) +
      newText.replace(/\r\n|\r|\n/g, eol) +
      text.slice(document.offsetAt(range.end)),
    document.getText(),
  );
}

/** Reports whether a document's file is just what saving this text would make it. */
async function holds({ uri, encoding }: vscode.TextDocument, text: string): Promise<boolean> {
  const bytes = await vscode.workspace.encode(text, { encoding });
  return Buffer.compare(bytes, await vscode.workspace.fs.readFile(uri)) === 0;
}

async function write({ uri, encoding }: vscode.TextDocument, text: string): Promise<void> {
  await vscode.workspace.fs.writeFile(uri, await vscode.workspace.encode(text, { encoding }));
}
