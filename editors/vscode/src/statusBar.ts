import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import type { Signs } from './signs';

export function statusBar(conversation: Conversation, signs: Signs): vscode.Disposable {
  const item = vscode.window.createStatusBarItem('belay.status', vscode.StatusBarAlignment.Right);
  item.name = 'Belay';
  item.command = 'belay.openChat';
  const draw = () => {
    const { status, working, asks, problem } = conversation.state;
    const idle = { done: '$(check) Belay is done', failed: '$(error) Belay failed', none: 'Belay' }[signs.unseen];
    const parts = [
      working ? '$(loading~spin) Belay' : idle,
      status.mode,
      status.sandbox?.split(' ')[0],
      status.context && status.window && `${Math.ceil(status.context / 1000)}k/${Math.floor(status.window / 1000)}k`,
      status.usage && `$${status.usage.costUsd.toFixed(2)}`,
    ];
    item.text = asks.length > 0 ? '$(bell-dot) Belay asks' : parts.filter(Boolean).join(' · ');
    item.tooltip =
      problem?.text ?? [status.model, status.sandbox && `Sandbox: ${status.sandbox}`].filter(Boolean).join('\n');
    item.backgroundColor = asks.length > 0 ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
  };
  draw();
  item.show();
  return vscode.Disposable.from(
    item,
    signs.onDidChange(draw),
    conversation.onDidPost(({ type }) => type === 'state' && draw()),
  );
}
