import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { Attachments } from './attachments';
import type { Conversation } from './conversation';
import type { Diffs } from './diffs';
import { completions, fileNamed } from './files';
import { ACTIONS, type Attachment, type FromView, type ToView } from './messages';
import type { Point } from './protocol';
import { editorState } from './whereabouts';

/** The chat's webview, which only shows what the conversation holds. */
export class ChatView implements vscode.WebviewViewProvider, vscode.Disposable {
  private view?: vscode.WebviewView;
  /** Settles when the view's script has begun to listen. */
  private listening?: Promise<void>;
  /** Only the server knows which words are commands. Whatever is sent after a possible one waits too, to stay in order. */
  private commandsKnown?: Promise<unknown>;
  private readonly shown = new vscode.EventEmitter<void>();
  readonly onDidShow = this.shown.event;
  /** What went with the message that is being edited. */
  private reattached: Attachment[] = [];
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
      this.shown,
      vscode.workspace.onDidChangeConfiguration(() => this.readSettings()),
    ];
    this.attachments.offerSelection();
    this.readSettings();
  }

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const dist = vscode.Uri.joinPath(this.home, 'dist');
    const address = (name: string) => view.webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
    const nonce = randomUUID();
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    view.onDidChangeVisibility(() => view.visible && this.shown.fire());
    this.shown.fire();
    this.listening = new Promise((resolve) =>
      view.webview.onDidReceiveMessage((message: FromView) => {
        resolve();
        return this.receive(message);
      }),
    );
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
    await this.listening;
    this.post({ type: 'focus' });
  }

  async addSelection(): Promise<void> {
    this.attachments.offerSelection();
    await this.open();
  }

  async attach(attachments: Attachment[]): Promise<void> {
    if (attachments.length > 0) {
      await this.open();
      attachments.forEach((attachment) => this.attachments.add(attachment));
    }
  }

  /** Puts a message of the user's, by default the last, in the box to be sent again. */
  async edit(id?: number): Promise<void> {
    const item = this.conversation.transcript.items.findLast(
      (item) => item.kind === 'user' && item.point && item.id === (id ?? item.id),
    );
    if (item?.kind === 'user' && item.point) {
      this.attachments.remove(this.reattached);
      this.reattached = item.attached ?? [];
      this.reattached.forEach((attachment) => this.attachments.add(attachment));
      await this.open();
      this.post({ type: 'edit', point: item.point, text: item.text });
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private readSettings(): void {
    this.conversation.update({
      answersInBox: vscode.workspace.getConfiguration('belay').get('answerInMessageBox', true),
    });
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
        return this.send(message.text, message.replaces);
      case 'edit':
        return this.edit(message.id);
      case 'cancelEdit':
        return this.attachments.remove(this.reattached);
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

  private async send(text: string, replaces?: Point): Promise<void> {
    if (text.startsWith('/') && this.conversation.state.commands.length === 0) {
      this.commandsKnown = this.conversation.server.client().catch(() => undefined); // Sending reports any fault.
    }
    await this.commandsKnown;
    if (this.conversation.isCommand(text)) {
      await this.conversation.send({ text }); // What is attached waits for a message.
      return;
    }
    const { selection, others } = this.attachments.take();
    const editor = editorState(selection?.context);
    const attached = selection ? [selection, ...others] : others;
    const context = (editor?.selection ? others : attached).map(({ context }) => context);
    if (replaces && this.conversation.state.working) {
      await this.conversation.stop(); // A turn cannot be rewound while it runs.
    }
    await this.conversation.send({ text, attached }, { context, editor, replaces });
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
