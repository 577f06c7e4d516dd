import type { Ending, State } from '../src/messages';
import { count } from '../src/text';
import { actionButton, el, MODIFIER } from './dom';

/** Offers what a turn's end calls for: to approve its plan, to try again, or to review its changes. */
export class NextSteps {
  readonly element = el('div', { className: 'next' });
  private shown?: string;

  show({ ending, working, unreviewed, problem, status }: State): void {
    const isDue = !working && !problem && (ending !== 'plan' || status.mode === 'plan');
    const key = JSON.stringify([isDue && ending, unreviewed]);
    if (key === this.shown) {
      return;
    }
    this.shown = key;
    const steps = isDue && ending && el('div', { className: 'options steps' }, ...stepsAfter(ending));
    const review =
      unreviewed > 0 &&
      el(
        'div',
        { className: 'options unreviewed' },
        el('span', { className: 'dim' }, `${count(unreviewed, 'file')} to review`),
        Object.assign(actionButton('Review', 'link', 'nextHunk'), { title: `${MODIFIER}+Alt+N` }),
        Object.assign(actionButton('Keep all', 'link', 'keepAll'), { title: `${MODIFIER}+Shift+Alt+Y` }),
      );
    this.element.replaceChildren(...[steps, review].flatMap((row) => row || []));
  }

  /** Takes the first step on offer. */
  accept(): void {
    this.element.querySelector<HTMLElement>('.steps button')?.click();
  }
}

function stepsAfter(ending: Ending): HTMLElement[] {
  const first = (button: HTMLElement) => Object.assign(button, { title: `${MODIFIER}+Enter` });
  const retry = first(actionButton('Retry', ending === 'stopped' ? 'secondary' : 'primary', 'retry'));
  switch (ending) {
    case 'plan':
      return [first(actionButton('Approve the plan', 'primary', 'approvePlan'))];
    case 'model':
      return [retry, actionButton('Set Up a Model', 'secondary', 'setUp')];
    case 'settings':
      return [retry, actionButton('Open Settings', 'secondary', 'openSettings')];
    default:
      return [retry];
  }
}
