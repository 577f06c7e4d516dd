// How a task stands: what can be done to it, and the words for that.
import type { Task } from './protocol';
import { brief, count, visible } from './text';

export type TaskAction =
  'answer' | 'show' | 'diff' | 'review' | 'apply' | 'update' | 'resume' | 'stop' | 'openCopy' | 'discard';

export function isActive({ status }: Task): boolean {
  return status === 'running' || status === 'waiting';
}

/** Returns what makes sense for a task now, the likeliest first. */
export function actionsFor(task: Task): TaskAction[] {
  const active = isActive(task);
  const offered: Record<TaskAction, unknown> = {
    answer: task.ask,
    show: true,
    diff: true,
    review: !active,
    apply: !active,
    update: !active,
    resume: !task.applied,
    stop: active,
    openCopy: task.folder,
    discard: true,
  };
  return (Object.keys(offered) as TaskAction[]).filter((action) => offered[action]);
}

/** Returns the first line of the prompt, which leaves out the place that the server adds. */
export function titleOf({ prompt }: Task): string {
  return visible(brief(prompt.trim().split('\n', 1)[0] ?? '', 80));
}

export function stateOf(task: Task): string {
  const { status, applied, changed = [], lines } = task;
  const size = !isActive(task) && changed.length > 0 && `${count(changed.length, 'file')}, ${count(lines, 'line')}`;
  return [applied ? 'applied' : status, size].filter(Boolean).join(' · ');
}
