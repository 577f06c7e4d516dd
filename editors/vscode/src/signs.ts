import * as vscode from 'vscode';
import type { ChatView } from './chatView';
import type { Conversation } from './conversation';
import { taskOf } from './messages';
import type { Event, Outcome } from './protocol';
import { brief, inert, visible } from './text';

/** Tells a user who cannot see the chat that Belay is done, or waits for an answer. */
export class Signs implements vscode.Disposable {
  /** How a turn ended while the chat was hidden, until the chat is shown. */
  unseen: 'none' | 'done' | 'failed' = 'none';
  private lastFailure?: string;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly conversation: Conversation,
    private readonly chat: ChatView,
  ) {
    this.subscriptions = [
      this.changed,
      conversation.onDidAsk((ask) => this.warn(`${taskOf(ask) ?? 'Belay'} is waiting for your answer.`)),
      conversation.onDidEndTurn((event) => this.turnEnded(event)),
      chat.onDidShow(() => this.setUnseen('none')),
    ];
  }

  /** Leads the user to the chat, if they cannot see it. */
  async warn(message: string): Promise<void> {
    if (!this.chat.visible && (await vscode.window.showWarningMessage(inert(message), 'Show'))) {
      await this.chat.open();
    }
  }

  /** A request that began outside the chat may fail while that is hidden. The end of a turn has a sign of its own. */
  reportFailure(outcome?: Outcome): void {
    if (!outcome || (outcome.stopReason === 'error' && outcome.text !== this.lastFailure)) {
      void this.warn(`Belay: ${outcome?.text ?? 'the request failed.'}`);
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private setUnseen(unseen: Signs['unseen']): void {
    this.unseen = unseen;
    this.changed.fire();
  }

  private async turnEnded({ sessionId, stopReason, text, changed = [] }: Event): Promise<void> {
    this.lastFailure = stopReason === 'error' ? text : undefined;
    const onScreen = sessionId === this.conversation.state.session;
    if (stopReason === 'cancelled' || (onScreen && this.chat.visible)) {
      return;
    }
    const failed = stopReason === 'error';
    if (onScreen) {
      this.setUnseen(failed ? 'failed' : 'done');
    }
    if (!failed && !vscode.workspace.getConfiguration('belay').get('notifyWhenDone')) {
      return;
    }
    const message = inert(`Belay${onScreen ? '' : ', in another session'}: ${visible(brief(text, 300)) || 'Done.'}`);
    const choice = await (failed
      ? vscode.window.showWarningMessage(message, 'Show')
      : vscode.window.showInformationMessage(message, 'Show', ...(changed.length > 0 ? ['Review'] : [])));
    if (choice === 'Review') {
      await vscode.commands.executeCommand('belay.nextHunk');
    } else if (choice) {
      await this.conversation.showSession(sessionId);
      await this.chat.open();
    }
  }
}
