import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import type { Models, Session } from './protocol';
import { literal } from './text';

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
    await conversation.setMode(choice.label);
  }
}

/** Offers the server's models. When a server has just been set up, it offers nothing else. */
export async function pickModel(conversation: Conversation, { settingUp = false } = {}): Promise<void> {
  const byName = { label: '$(edit) Another model, by name…', alwaysShow: true };
  const elsewhere = { label: '$(plug) Another provider or server…', alwaysShow: true };
  const separator = (label: string) => ({ label, kind: vscode.QuickPickItemKind.Separator });
  const list = async (): Promise<(vscode.QuickPickItem & { model?: string; provider?: string })[]> => {
    const { current, models, providers } = await conversation.server.request<Models>('belay/models');
    const [inUse] = current.split(' ', 1);
    return [
      separator('models'),
      ...[...new Set(inUse ? [inUse, ...models] : models)].map((model) => ({
        model,
        label: literal(model),
        description: model === inUse ? 'current' : undefined,
      })),
      separator('providers'),
      ...(settingUp ? [] : providers).map((provider) => ({ provider, label: literal(provider) })),
      separator(''),
      byName,
      ...(settingUp ? [] : [elsewhere]),
    ];
  };
  const choice = await vscode.window.showQuickPick(list(), { title: 'Which model?', ignoreFocusOut: settingUp });
  if (choice === elsewhere) {
    return vscode.commands.executeCommand('belay.setUp');
  }
  const prompt = "The model's name, as its provider gives it";
  const model =
    choice === byName ? (await vscode.window.showInputBox({ prompt, ignoreFocusOut: true }))?.trim() : choice?.model;
  if (model || choice?.provider) {
    await conversation.setModel({ model, provider: choice?.provider });
  }
  const config = vscode.workspace.getConfiguration('belay');
  if (model && (settingUp || config.get('rememberModel')) && !conversation.choices.mayHaveLeftServer) {
    await config.update('model', model, true);
  }
}

export async function pickSession(conversation: Conversation): Promise<boolean> {
  const sessions = await conversation.server.request<Session[]>('belay/sessions');
  const items = sessions
    .filter(({ archived }) => !archived)
    .map(({ id, title, updated }) => ({
      id,
      label: literal(title),
      description: new Date(updated).toLocaleString(),
    }));
  const choice = await vscode.window.showQuickPick(items, {
    title: 'Resume a session',
    placeHolder: items.length > 0 ? undefined : 'There is no session yet',
  });
  if (choice) {
    await conversation.useSession(choice.id);
  }
  return choice !== undefined;
}
