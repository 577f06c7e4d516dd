import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import type { Outcome } from './protocol';

const SCHEME = 'belay-task';

/** Shows how a task stands, and its diff, as read-only text that follows the task. */
export class TaskPages implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly conversation: Conversation) {
    this.subscriptions = [
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      conversation.onDidChangeTasks(() =>
        vscode.workspace.textDocuments
          .filter(({ uri }) => uri.scheme === SCHEME && conversation.findTask(uri.query))
          .forEach(({ uri }) => this.changed.fire(uri)),
      ),
    ];
  }

  async provideTextDocumentContent({ path, query: id }: vscode.Uri): Promise<string> {
    const action = path.endsWith('.diff') ? 'diff' : 'show';
    return (await this.conversation.server.request<Outcome>('belay/task', { action, id })).text;
  }

  async open(id: string, page: 'show' | 'diff'): Promise<void> {
    const uri = vscode.Uri.from({
      scheme: SCHEME,
      path: `/Task ${id}.${page === 'diff' ? 'diff' : 'task'}`,
      query: id,
    });
    this.changed.fire(uri); // A task's files change without a change in the list.
    await vscode.window.showTextDocument(uri);
  }

  async close(id: string): Promise<void> {
    const isItsPage = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputText && input.uri.scheme === SCHEME && `${input.uri.query}.`.startsWith(`${id}.`);
    await vscode.window.tabGroups.close(vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs).filter(isItsPage));
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }
}
