import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import type { Session } from './protocol';

const MODES = {
  plan: 'Reads and plans, and changes nothing',
  default: 'Asks before each edit and command',
  acceptEdits: 'Edits unasked, and asks before commands',
  auto: 'Edits and runs sandboxed commands unasked; all of it can be undone',
  dangerouslySkipPermissions: 'Uses the network and git unasked too',
};

export async function pickMode(conversation: Conversation): Promise<void> {
  const current = conversation.state.status.mode;
  const items = Object.entries(MODES).map(([label, detail]) => ({
    label,
    detail,
    description: label === current ? 'current' : undefined,
  }));
  const choice = await vscode.window.showQuickPick(items, { title: 'How much may Belay do unasked?' });
  if (choice) {
    await conversation.converse(undefined, 'belay/chat', { text: `/mode ${choice.label}` });
  }
}

export async function pickModel(conversation: Conversation, memory: vscode.Memento): Promise<void> {
  const recent = memory.get<string[]>('models', []);
  const [byName, elsewhere] = ['$(edit) Another model, by name…', '$(plug) Another provider or server…'];
  const choice = await vscode.window.showQuickPick([...recent, byName, elsewhere], {
    title: `The model is ${conversation.state.status.model ?? 'not set'}`,
  });
  if (choice === elsewhere) {
    return vscode.commands.executeCommand('belay.setUp');
  }
  const name =
    choice === byName
      ? (await vscode.window.showInputBox({ prompt: "The model's name, as its provider gives it" }))?.trim()
      : choice;
  if (
    name &&
    (await conversation.converse(undefined, 'belay/chat', { text: `/model ${name}` }))?.stopReason === 'done'
  ) {
    await memory.update('models', [...new Set([name, ...recent])].slice(0, 8));
  }
}

export async function pickSession(conversation: Conversation): Promise<boolean> {
  const sessions = await conversation.server.request<Session[]>('belay/sessions');
  const items = sessions
    .filter(({ archived }) => !archived)
    .map(({ id, title, updated }) => ({
      id,
      label: title.replaceAll('$(', '\\$('),
      description: new Date(updated).toLocaleString(),
    }));
  const choice = await vscode.window.showQuickPick(items, {
    title: 'Resume a session',
    placeHolder: items.length > 0 ? undefined : 'There is no session yet',
  });
  if (choice) {
    await conversation.send(`/resume ${choice.id}`);
  }
  return choice !== undefined;
}
