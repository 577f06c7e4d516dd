// Wires the parts together. All agent logic is in the server: the extension only presents.
import * as vscode from 'vscode';
import { fileAttachment } from './attachments';
import { pickAttachments, pickFiles } from './attachMenu';
import { Changes } from './changes';
import { ChangesView } from './changesView';
import { ChatView } from './chatView';
import { Conversation } from './conversation';
import { Diffs } from './diffs';
import { placeOf } from './files';
import { Keys } from './keys';
import { Marks } from './marks';
import type { Said } from './messages';
import { Notes } from './notes';
import { pickMode, pickModel, pickSession } from './pickers';
import type { FileChange, Place } from './protocol';
import { Review, type Target } from './review';
import { messageOf, type Server } from './server';
import { setUp } from './setUp';
import { Signs } from './signs';
import { statusBar } from './statusBar';
import { TASK_ACTIONS, TaskActions } from './taskActions';
import { TaskPages } from './taskPages';
import type { TaskAction } from './tasks';
import { announceTasks } from './taskSigns';
import { TasksView } from './tasksView';
import { inert } from './text';
import { showWhereabouts, toggleSharing } from './whereabouts';

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const keys = new Keys(context.secrets);
  const conversation = new Conversation(context, keys);
  const diffs = new Diffs(conversation);
  const chat = new ChatView(context.extensionUri, conversation, diffs);
  const signs = new Signs(conversation, chat);
  const changes = new Changes(conversation, context.workspaceState);
  const review = new Review(changes, conversation, diffs, signs);
  const notes = new Notes(conversation);
  const taskPages = new TaskPages(conversation);
  const tasks = new TaskActions(conversation, chat, review, taskPages, signs);
  server = conversation.server;

  const request = async (method: string, params: object = {}, said?: Said) =>
    signs.reportFailure(await conversation.converse(method, params, said));
  const relay = async (command: string, args: { instruction?: string; text?: string; sessionId?: string }[]) => {
    if (command === 'belay.startTask') {
      return tasks.start(args[0] ?? {}); // A task is no part of the chat.
    }
    if (command === 'belay.chat') {
      await chat.open();
    }
    const text = args[0]?.instruction ?? args[0]?.text;
    await request('workspace/executeCommand', { command, arguments: args }, text ? { text } : undefined);
  };

  const commands: Record<string, (...args: never[]) => unknown> = {
    relay,
    openChat: () => chat.open(),
    addSelection: () => chat.addSelection(),
    // The Explorer passes the file that was clicked, and then all that are selected.
    attach: async (_?: vscode.Uri, selected: vscode.Uri[] = []) =>
      chat.attach(selected.length > 0 ? selected.map(fileAttachment) : await pickFiles()),
    attachContext: async () => chat.attach(await pickAttachments()),
    toggleShareEditor: toggleSharing,
    editLastMessage: () => chat.edit(),
    retry: () => request('belay/retry'),
    approvePlan: () => request('belay/approvePlan'),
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
    setUp: async () => (await setUp(keys, conversation)) && !chat.visible && chat.open(),
    openSettings: () => vscode.commands.executeCommand('workbench.action.openSettings', `@ext:${context.extension.id}`),
    openFolder: () => vscode.commands.executeCommand('vscode.openFolder'),
    forgetKey: async () => {
      await keys.forget();
      conversation.choices.forgetModel();
      await conversation.server.restart();
    },
    restart: () => conversation.server.restart(),
    notes: () => notes.pick(),
    undoTurn: () => relay('belay.undo', []),
    redoTurn: () => relay('belay.redo', [{ sessionId: changes.redo }]),
    nextHunk: () => review.step(1),
    previousHunk: () => review.step(-1),
    keep: (target?: Target) => review.settleHunks('keep', target),
    revert: (target?: Target) => review.settleHunks('revert', target),
    keepFile: () => review.settleFile('keep'),
    revertFile: () => review.settleFile('revert'),
    keepAll: () => review.keepAll(),
    revertAll: () => review.revertAll(),
    commentOnHunk: (target?: Target) => review.comment(target),
    showChange: (turn: number, file: FileChange) => diffs.showTurn(turn, file),
    // A code action passes a place. A menu passes a file, or the row that has the focus.
    promptTask: (given?: Place | vscode.Uri | string) =>
      tasks.prompt(given instanceof Object && 'uri' in given ? given : selectedText()),
    pickTask: () => tasks.pick(),
  };
  for (const action of Object.keys(TASK_ACTIONS) as TaskAction[]) {
    commands[`${action}Task`] = (id?: string) => tasks.run(action, id);
  }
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
  context.subscriptions.push(
    conversation,
    diffs,
    chat,
    signs,
    changes,
    notes,
    new ChangesView(changes, conversation),
    taskPages,
    new TasksView(conversation),
    announceTasks(conversation),
    new Marks(changes),
    statusBar(conversation, signs),
    showWhereabouts(conversation),
  );
  const cause = vscode.workspace.workspaceFolders?.length ? 'other' : 'noFolder';
  server.client().catch((error: unknown) => conversation.update({ problem: { cause, text: messageOf(error) } }));
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

function selectedText(): Place | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === 'file' && !editor.selection.isEmpty ? selection() : undefined;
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
