import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { Attachments } from './attachments';
import type { Conversation } from './conversation';
import type { Diffs } from './diffs';
import { completions, fileNamed } from './files';
import type { Action, FromView, ToView } from './messages';
import type { Point } from './protocol';

const ACTIONS: Action[] = ['stop', 'pickMode', 'pickModel', 'setUp', 'openFolder'];

/** The chat's webview, which only shows what the conversation holds. */
export class ChatView implements vscode.WebviewViewProvider, vscode.Disposable {
  private view?: vscode.WebviewView;
  private readonly attachments = new Attachments((attached) => this.conversation.update({ attached }));
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly home: vscode.Uri,
    private readonly conversation: Conversation,
    private readonly diffs: Diffs,
  ) {
    this.subscriptions = [
      vscode.window.registerWebviewViewProvider('belay.chatView', this, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      this.attachments,
      conversation.onDidPost((message) => this.post(message)),
      conversation.onDidAsk(() => this.callAttention('Belay is waiting for your answer.')),
    ];
    this.attachments.offerSelection();
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const dist = vscode.Uri.joinPath(this.home, 'dist');
    const address = (name: string) => view.webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
    const nonce = randomUUID();
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    view.webview.onDidReceiveMessage((message: FromView) => this.receive(message));
    view.webview.options = {
      enableScripts: true,
      enableCommandUris: false,
      enableForms: false,
      localResourceRoots: [dist],
    };
    view.webview.html = `<!DOCTYPE html>
      <html lang="en"><head><meta charset="utf-8"><title>Belay</title>
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'">
      <link rel="stylesheet" nonce="${nonce}" href="${address('chat.css')}"></head>
      <body><script nonce="${nonce}" src="${address('main.js')}"></script></body></html>`;
  }

  async open(): Promise<void> {
    await vscode.commands.executeCommand('belay.chatView.focus');
    this.post({ type: 'focus' });
  }

  async addSelection(): Promise<void> {
    this.attachments.offerSelection();
    await this.open();
  }

  /** Attaches files to the next message, asking which if none is given. */
  async attach(given: vscode.Uri[]): Promise<void> {
    const files =
      given.length > 0 ? given : await vscode.window.showOpenDialog({ canSelectMany: true, openLabel: 'Attach' });
    if (files) {
      files.forEach((file) => this.attachments.add(file));
      await this.open();
    }
  }

  /** Leads the user to the chat, if they cannot see it. */
  async callAttention(message: string): Promise<void> {
    if (!this.view?.visible && (await vscode.window.showWarningMessage(message, 'Show'))) {
      await this.open();
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private post(message: ToView): void {
    void this.view?.webview.postMessage(message);
    if (this.view && message.type === 'state') {
      const value = message.state.asks.length;
      this.view.badge = { value, tooltip: value > 0 ? 'Belay is waiting for your answer' : '' };
    }
  }

  private async receive(message: FromView): Promise<void> {
    const { conversation } = this;
    switch (message.type) {
      case 'ready':
        this.post({ type: 'reset', items: conversation.transcript.items });
        return conversation.update({});
      case 'send':
        return this.send(message.text);
      case 'action':
        return ACTIONS.includes(message.action) ? vscode.commands.executeCommand(`belay.${message.action}`) : undefined;
      case 'answer':
        return conversation.answer(message.id, message.answer);
      case 'showDiff':
        return this.diffs.showAsk(message.id);
      case 'rewind':
        return this.rewind(message.point, message.text);
      case 'open': {
        const uri = await fileNamed(message.name);
        const line = Math.max(0, (message.line ?? 1) - 1);
        return (
          uri && void (await vscode.window.showTextDocument(uri, { selection: new vscode.Range(line, 0, line, 0) }))
        );
      }
      case 'files':
        return this.post({ type: 'files', query: message.query, names: await completions(message.query) });
      case 'commands':
        return conversation.listCommands();
      case 'paste':
        return this.attachments.paste(message.image);
      case 'detach':
        return this.attachments.drop(message.index);
    }
  }

  private async send(text: string): Promise<void> {
    // What is attached waits for a message, as a chat command has no use for it.
    const attached = this.conversation.isCommand(text) ? [] : this.attachments.take();
    return this.conversation.send(
      text,
      attached.map(({ place }) => place),
      attached.map(({ label }) => label),
    );
  }

  private async rewind(point: Point, text: string): Promise<void> {
    const detail =
      "This message leaves the conversation, with all after it, and Belay's changes since are undone. Your own changes stay.";
    const sure = await vscode.window.showWarningMessage(
      'Rewind to before this message?',
      { modal: true, detail },
      'Rewind',
    );
    if (sure && (await this.conversation.converse('belay/rewind', point))?.stopReason === 'done') {
      this.post({ type: 'draft', text });
    }
  }
}
