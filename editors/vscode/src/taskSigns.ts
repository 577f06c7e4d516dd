import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import type { Task } from './protocol';
import { isActive, stateOf, titleOf } from './tasks';
import { brief, inert, visible } from './text';

const COMMANDS = { Open: 'belay.showTask', Diff: 'belay.diffTask', Apply: 'belay.applyTask' };

/** Tells the user when a task ends. One that waits has an ask, which brings its own sign. */
export function announceTasks(conversation: Conversation): vscode.Disposable {
  const since = Date.now();
  const wasActive = new Map<string, boolean>();
  return conversation.onDidChangeTasks((tasks) => {
    for (const task of tasks) {
      // A task that fails at once may never be listed as active.
      const hasEnded = !isActive(task) && (wasActive.get(task.id) ?? Date.parse(task.created) > since);
      wasActive.set(task.id, isActive(task));
      if (hasEnded && task.stopReason !== 'cancelled' && !task.applied) {
        void announce(task);
      }
    }
  });
}

async function announce(task: Task): Promise<void> {
  const succeeded = task.status === 'passed' || task.status === 'done';
  if (succeeded && !vscode.workspace.getConfiguration('belay').get('notifyWhenDone')) {
    return;
  }
  const tests = task.check?.changedTests?.join(', ');
  const caution = tests ? ` It changed tests or check files: ${brief(tests, 100)}.` : '';
  const message = inert(visible(`Task “${titleOf(task)}”: ${stateOf(task)}.${caution} ${brief(task.text ?? '', 200)}`));
  const choices: (keyof typeof COMMANDS)[] = task.changed?.length ? ['Open', 'Diff', 'Apply'] : ['Open'];
  const choice = await (succeeded
    ? vscode.window.showInformationMessage(message, ...choices)
    : vscode.window.showWarningMessage(message, 'Open'));
  if (choice) {
    await vscode.commands.executeCommand(COMMANDS[choice], task.id);
  }
}
