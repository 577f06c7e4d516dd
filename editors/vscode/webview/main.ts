import type { Action, Problem, State, ToView } from '../src/messages';
import type { Todo } from '../src/protocol';
import { Asks, holdsUp } from './asks';
import { Composer } from './composer';
import { actionButton, el, host } from './dom';
import { Log } from './log';
import { NextSteps } from './nextSteps';

const log = new Log();
const asks = new Asks();
const nextSteps = new NextSteps();
const composer = new Composer(asks, nextSteps);
const welcome = el('div', { className: 'welcome' });
const plan = el('details', { className: 'plan', hidden: true });
/** A screen reader is told of an ask and of a finished reply, not of each streamed word. */
const announcer = el('div', { className: 'announcer', role: 'status' });
document.body.append(log.element, welcome, plan, nextSteps.element, asks.element, composer.element, announcer);

let last: State | undefined;

function show(state: State): void {
  if (!last || JSON.stringify(state.problem) !== JSON.stringify(last.problem)) {
    showWelcome(state.problem);
  }
  if (JSON.stringify(state.todos) !== JSON.stringify(last?.todos)) {
    showPlan(state.todos);
  }
  const hadFocus = [asks, nextSteps].some(({ element }) => element.contains(document.activeElement));
  const before = asks.shown;
  asks.show(state);
  nextSteps.show(state);
  const ask = asks.shown;
  if (ask && ask.id !== before?.id) {
    announcer.textContent = `Belay asks: ${ask.title}`;
  } else if (last?.working && !state.working) {
    announcer.textContent = log.lastText?.slice(0, 1000) ?? '';
  }
  document.body.classList.toggle('working', state.working && !state.asks.some((ask) => holdsUp(ask, state.session)));
  if (hadFocus && document.hasFocus() && document.activeElement === document.body) {
    composer.focus(); // The button that had the focus has gone.
  }
  composer.show(state);
  last = state;
}

function showWelcome(problem?: Problem): void {
  const [title, advice, remedy] = greeting(problem);
  welcome.classList.toggle('problem', problem !== undefined);
  welcome.replaceChildren(el('h2', {}, title), el('p', { className: 'dim' }, advice), remedy ?? '');
}

function greeting(problem?: Problem): [title: string, advice: string, remedy?: HTMLElement] {
  const offer = (label: string, action: Action) => actionButton(label, 'primary', action);
  if (problem === undefined) {
    return ['What shall we work on?', 'What Belay does unasked stays in this project, and can be undone.'];
  }
  if (problem.cause === 'noFolder') {
    return ['Belay needs a folder', 'It works on the files of a project.', offer('Open Folder', 'openFolder')];
  }
  const setUp = offer('Set Up a Model', 'setUp');
  // The server's advice for this case is about flags and variables.
  return problem.cause === 'noModel'
    ? ['Belay needs a model', 'Use a provider with your key, or a server on this machine, such as Ollama.', setUp]
    : ['Belay cannot start yet', problem.text ?? '', setUp];
}

function showPlan(todos: Todo[]): void {
  const marks = { pending: '○', in_progress: '●', done: '✓', cancelled: '–', failed: '✕' };
  const item = ({ status, content }: Todo) =>
    el(
      'li',
      { className: status },
      el('span', { className: 'mark', role: 'img', ariaLabel: status }, marks[status]),
      content,
    );
  const due = (todos: Todo[] = []) => todos.some(({ status }) => status === 'pending' || status === 'in_progress');
  plan.hidden = todos.length === 0;
  if (due(todos) !== due(last?.todos)) {
    plan.open = due(todos);
  }
  plan.replaceChildren(
    el('summary', {}, `Plan: ${todos.filter(({ status }) => status === 'done').length} of ${todos.length} done`),
    el('ul', {}, ...todos.map(item)),
  );
}

window.addEventListener('message', ({ data }: MessageEvent<ToView>) => {
  switch (data.type) {
    case 'reset':
      return log.reset(data.items);
    case 'put':
      return log.put(data.item);
    case 'append':
      return log.append(data.id, data.text);
    case 'remove':
      return log.remove(data.id);
    case 'state':
      return show(data.state);
    case 'files':
      return composer.suggestions.files(data.query, data.names);
    case 'draft':
      return composer.offer(data.text);
    case 'edit':
      return composer.edit(data.point, data.text);
    case 'focus':
      return composer.focus();
  }
});
window.addEventListener('focus', () => document.activeElement === document.body && composer.focus());
host.postMessage({ type: 'ready' });
