import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import type { Task } from './protocol';
import { actionsFor, stateOf, titleOf } from './tasks';
import { brief, count, visible } from './text';

const ICONS: Record<Task['status'] | 'applied', [icon: string, colour?: string]> = {
  running: ['loading~spin'],
  waiting: ['bell-dot', 'list.warningForeground'],
  passed: ['pass', 'testing.iconPassed'],
  done: ['check'],
  failed: ['error', 'testing.iconFailed'],
  stopped: ['debug-pause'],
  applied: ['git-merge', 'descriptionForeground'],
};

/** Lists the project's tasks, the latest first, with their attempts. A row is an id, so it outlasts a redraw. */
export class TasksView implements vscode.TreeDataProvider<string>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly conversation: Conversation) {
    const view = vscode.window.createTreeView('belay.tasksView', { treeDataProvider: this });
    this.subscriptions = [
      this.changed,
      view,
      conversation.onDidChangeTasks((tasks) => {
        const running = tasks.filter(({ status }) => status === 'running').length;
        view.description = running > 0 ? `${running} running` : undefined;
        void vscode.commands.executeCommand('setContext', 'belay.hasTasks', tasks.length > 0);
        this.changed.fire();
      }),
    ];
  }

  getChildren(id?: string): string[] {
    const tasks = id ? (this.conversation.findTask(id)?.attempts ?? []) : this.conversation.tasks.toReversed();
    return tasks.map(({ id }) => id);
  }

  getTreeItem(id: string): vscode.TreeItem {
    const task = this.conversation.findTask(id);
    if (!task) {
      return { id, label: id };
    }
    const [, attempt] = id.split('.');
    const [icon, colour] = ICONS[task.applied ? 'applied' : task.status];
    const label = attempt ? `Attempt ${attempt}` : titleOf(task);
    const extra = attempt ? task.model : task.attempts && count(task.attempts.length, 'attempt');
    const description = [stateOf(task), extra].filter(Boolean).join(' · ');
    return {
      id,
      label,
      description,
      tooltip: visible(`Task ${id}: ${description}\n${brief(task.prompt, 500)}`),
      accessibilityInformation: { label: `${label}, ${description}` },
      iconPath: new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined),
      collapsibleState: task.attempts && vscode.TreeItemCollapsibleState.Expanded,
      contextValue: [...actionsFor(task), task.applied ? 'merged' : ''].join(' '),
      command: { command: 'belay.showTask', title: 'Open', arguments: [id] },
    };
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }
}
