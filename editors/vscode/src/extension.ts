// Wires the parts together. All agent logic is in the server: the extension only presents.
import * as vscode from 'vscode';
import { Changes } from './changes';
import { ChatView } from './chatView';
import { Conversation } from './conversation';
import { Diffs } from './diffs';
import { placeOf } from './files';
import { Keys } from './keys';
import { Marks } from './marks';
import { Notes } from './notes';
import { pickMode, pickModel, pickSession } from './pickers';
import type { FileChange, Outcome, Place, Scope } from './protocol';
import { inert, messageOf, type Server } from './server';
import { statusBar } from './statusBar';

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const keys = new Keys(context.secrets);
  const conversation = new Conversation(context, keys);
  const diffs = new Diffs(conversation);
  const chat = new ChatView(context.extensionUri, conversation, diffs);
  const changes = new Changes(conversation);
  const notes = new Notes(conversation);
  server = conversation.server;

  /** Work that began outside the chat may end while that is hidden. */
  const reportFailure = (outcome?: Outcome) => {
    if (!outcome || outcome.stopReason === 'error') {
      void chat.callAttention(inert(`Belay: ${outcome?.text ?? 'the request failed.'}`));
    }
  };
  const relay = async (command: string, args: { instruction?: string; text?: string }[]) => {
    if (command === 'belay.chat') {
      await chat.open();
    }
    const text = args[0]?.instruction ?? args[0]?.text;
    reportFailure(
      await conversation.converse(
        'workspace/executeCommand',
        { command, arguments: args },
        text ? { text } : undefined,
      ),
    );
  };

  const commands: Record<string, (...args: never[]) => unknown> = {
    relay,
    openChat: () => chat.open(),
    addSelection: () => chat.addSelection(),
    // The Explorer passes the file that was clicked, and then all that are selected.
    attach: (_?: vscode.Uri, selected: vscode.Uri[] = []) => chat.attach(selected),
    promptEdit: async (given?: Place | vscode.Uri) => {
      const place = given && !(given instanceof vscode.Uri) ? given : selection();
      const instruction = (
        await vscode.window.showInputBox({ title: 'Edit with Belay', placeHolder: 'What should change?' })
      )?.trim();
      if (instruction) {
        await relay('belay.editSelection', [{ ...place, instruction }]);
      }
    },
    stop: () => conversation.stop(),
    newSession: () => conversation.useSession(),
    pickSession: async () => (await pickSession(conversation)) && chat.open(),
    pickMode: () => pickMode(conversation),
    pickModel: () => pickModel(conversation),
    setUp: async () => (await keys.setUp()) && conversation.server.restart().then(() => chat.open()),
    openFolder: () => vscode.commands.executeCommand('vscode.openFolder'),
    forgetKey: () => keys.forget().then(() => conversation.server.restart()),
    restart: () => conversation.server.restart(),
    notes: () => notes.pick(),
    undoTurn: () => relay('belay.undo', []),
    redoTurn: () => relay('belay.redo', []),
    keep: (scope: Scope) => changes.keep(scope),
    revert: async ({ turn, uri, hunk }: Scope) =>
      reportFailure(
        await conversation.converse('belay/undo', { sessionId: conversation.state.session, turn, uri, hunk }),
      ),
    showChange: (turn: number, file: FileChange) => diffs.showTurn(turn, file),
  };
  for (const [name, run] of Object.entries(commands)) {
    context.subscriptions.push(
      vscode.commands.registerCommand(`belay.${name}`, async (...args: never[]) => {
        try {
          await run(...args);
        } catch (error) {
          void vscode.window.showErrorMessage(inert(`Belay: ${messageOf(error)}`));
        }
      }),
    );
  }
  context.subscriptions.push(conversation, diffs, chat, changes, notes, new Marks(changes), statusBar(conversation));
  const cause = vscode.workspace.workspaceFolders?.length ? 'other' : 'noFolder';
  server.client().catch((error: unknown) => conversation.update({ problem: { cause, text: messageOf(error) } }));
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

/** Returns the selection, or else the cursor's line. */
function selection(): Place {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== 'file') {
    throw new Error('select some text in a file first. A new file needs a name.');
  }
  const { document, selection } = editor;
  return placeOf(document, selection.isEmpty ? document.lineAt(selection.active).rangeIncludingLineBreak : selection);
}
