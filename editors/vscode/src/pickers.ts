import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import type { Models, Session } from './protocol';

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

export async function pickModel(conversation: Conversation): Promise<void> {
  const byName = { label: '$(edit) Another model, by name…', alwaysShow: true };
  const elsewhere = { label: '$(plug) Another provider or server…', alwaysShow: true };
  const group = (label: string, names: string[], field = 'model') => [
    { label, kind: vscode.QuickPickItemKind.Separator },
    ...names.map((name) => ({ params: { [field]: name }, label: literal(name) })),
  ];
  const list = async (): Promise<(vscode.QuickPickItem & { params?: object })[]> => {
    const { models, providers } = await conversation.server.request<Models>('belay/models');
    return [
      ...group('models', models),
      ...group('providers', providers, 'provider'),
      ...group('', []),
      byName,
      elsewhere,
    ];
  };
  const choice = await vscode.window.showQuickPick(list(), {
    title: `The model is ${conversation.state.status.model ?? 'not set'}`,
  });
  if (choice === elsewhere) {
    return vscode.commands.executeCommand('belay.setUp');
  }
  const model =
    choice === byName &&
    (await vscode.window.showInputBox({ prompt: "The model's name, as its provider gives it" }))?.trim();
  const params = model ? { model } : choice?.params;
  if (params) {
    await conversation.setModel(params);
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

/** Keeps a label from showing an icon. */
export function literal(text: string): string {
  return text.replaceAll('$(', '\\$(');
}
