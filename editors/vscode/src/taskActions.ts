import * as vscode from 'vscode';
import type { ChatView } from './chatView';
import type { Conversation } from './conversation';
import { nameOf } from './files';
import type { Outcome, Place, Task } from './protocol';
import type { Review } from './review';
import type { Signs } from './signs';
import type { TaskPages } from './taskPages';
import { actionsFor, isActive, stateOf, titleOf, type TaskAction } from './tasks';
import { inert, literal } from './text';

export const TASK_ACTIONS: Record<TaskAction, string> = {
  answer: 'Answer',
  show: 'Open',
  diff: 'Show the diff',
  review: 'Have the model review it',
  apply: 'Apply',
  update: 'Update, and hand back any conflict',
  resume: 'Resume or steer',
  stop: 'Stop',
  openCopy: 'Open its copy in a new window',
  discard: 'Discard',
};

/** The commands that start a task, and act on one. */
export class TaskActions {
  constructor(
    private readonly conversation: Conversation,
    private readonly chat: ChatView,
    private readonly review: Review,
    private readonly pages: TaskPages,
    private readonly signs: Signs,
  ) {}

  /** Asks for a prompt and a check, and starts a task. */
  async prompt(place?: Place): Promise<void> {
    const title = place ? `Start a task on the selection in ${nameOf(vscode.Uri.parse(place.uri))}` : 'Start a task';
    const text = await vscode.window.showInputBox({
      title,
      prompt: 'What should it do? It works in its own copy of the project.',
      ignoreFocusOut: true,
    });
    if (!text?.trim()) {
      return;
    }
    const until = await vscode.window.showInputBox({
      title,
      prompt: 'A command that must pass before it ends. Leave it empty for none.',
      placeHolder: 'npm test',
      ignoreFocusOut: true,
    });
    if (until !== undefined) {
      await this.start({ ...place, text: text.trim(), until });
    }
  }

  async start(params: object): Promise<void> {
    const { id } = await withProgress('Copying the project', () =>
      this.conversation.server.request<{ id: string }>('belay/startTask', params),
    );
    vscode.window.setStatusBarMessage(`Belay: Started task ${id}`, 5000);
  }

  /** Offers the tasks, and then what can be done to the chosen one. */
  async pick(): Promise<void> {
    const another = { label: '$(add) Start a task…', task: undefined };
    const chosen = await vscode.window.showQuickPick([...this.items(), another], {
      title: 'Tasks',
      matchOnDescription: true,
    });
    if (!chosen?.task) {
      return chosen && vscode.commands.executeCommand('belay.promptTask');
    }
    const items = actionsFor(chosen.task).map((action) => ({ action, label: TASK_ACTIONS[action] }));
    const choice = await vscode.window.showQuickPick(items, {
      title: `Task ${chosen.task.id}: ${titleOf(chosen.task)}`,
    });
    return choice && this.run(choice.action, chosen.task.id);
  }

  /** Does something to a task. With no id, it asks which. */
  async run(action: TaskAction, id?: string): Promise<void> {
    const task = id ? this.conversation.findTask(id) : await this.choose(action);
    if (!task) {
      return id ? Promise.reject(new Error(`task ${id} is gone.`)) : undefined;
    }
    switch (action) {
      case 'show':
      case 'diff':
        return this.pages.open(task.id, action);
      case 'answer':
        this.conversation.raiseAsk((ask) =>
          [task, ...(task.attempts ?? [])].some((t) => t.sessionId === ask.sessionId),
        );
        return this.chat.open();
      case 'review':
        await this.chat.open();
        return this.signs.reportFailure(await this.conversation.converse('belay/task', { action, id: task.id }));
      case 'apply':
        return this.apply(task);
      case 'resume':
        return this.resume(task);
      case 'openCopy':
        return task.folder
          ? vscode.commands.executeCommand('vscode.openFolder', vscode.Uri.file(task.folder), { forceNewWindow: true })
          : undefined;
      case 'discard':
        return this.discard(task);
      case 'update':
      case 'stop':
        return this.send(action, task);
    }
  }

  private items(): (vscode.QuickPickItem & { task: Task })[] {
    return this.conversation.tasks
      .toReversed()
      .flatMap((task) => [task, ...(task.attempts ?? [])])
      .map((task) => ({ task, label: literal(titleOf(task)), description: `${stateOf(task)} · ${task.id}` }));
  }

  private async choose(action: TaskAction): Promise<Task | undefined> {
    const items = this.items().filter(({ task }) => actionsFor(task).includes(action));
    const choice = await vscode.window.showQuickPick(items, {
      title: TASK_ACTIONS[action],
      placeHolder: items.length > 0 ? 'Which task?' : 'There is no task for that',
      matchOnDescription: true,
    });
    return choice?.task;
  }

  private async apply(task: Task): Promise<void> {
    const outcome = await this.conversation.converse('belay/task', { action: 'apply', id: task.id });
    if (outcome?.stopReason === 'done') {
      return this.review.showLatestTurn(outcome.sessionId);
    }
    if (!outcome?.conflicts) {
      return this.signs.reportFailure(outcome);
    }
    const conflict = `nothing was applied, as the project has changed in the same places in ${outcome.conflicts.join(', ')}.`;
    if (await vscode.window.showWarningMessage(inert(`Belay: ${conflict}`), 'Hand Back to the Task')) {
      await this.send('update', task);
    }
  }

  private async resume(task: Task): Promise<void> {
    const text = await vscode.window.showInputBox({
      title: `${isActive(task) ? 'Steer' : 'Resume'} the task “${titleOf(task)}”`,
      prompt: isActive(task) ? 'A message for it.' : 'A message for it. Leave it empty to just go on.',
      ignoreFocusOut: true,
    });
    if (text?.trim() || (text !== undefined && !isActive(task))) {
      await this.send('resume', task, text.trim());
    }
  }

  private async discard(task: Task): Promise<void> {
    const question = `Discard the task “${titleOf(task)}”?`;
    const detail = task.applied
      ? 'What was not applied, such as ignored files or other attempts, is deleted with it.'
      : 'Its work was never applied, and cannot be brought back.';
    const losesNothing = (task.attempts ?? [task]).every(({ applied, folder, aside }) => applied && !folder && !aside);
    if (losesNothing || (await vscode.window.showWarningMessage(question, { modal: true, detail }, 'Discard'))) {
      await this.send('discard', task);
      await this.pages.close(task.id);
    }
  }

  private async send(action: TaskAction, { id }: Task, text?: string): Promise<void> {
    const outcome = await withProgress(`Task ${id}`, () =>
      this.conversation.server.request<Outcome>('belay/task', { action, id, text }),
    );
    if (outcome.stopReason === 'error') {
      throw new Error(outcome.text);
    }
    vscode.window.setStatusBarMessage(`Belay: ${literal(outcome.text)}`, 5000);
  }
}

function withProgress<T>(title: string, work: () => Promise<T>): Thenable<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: `Belay: ${title}` }, work);
}
