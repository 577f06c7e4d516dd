import type { Action, FromView } from '../src/messages';
import { visible } from '../src/text';

interface Host {
  postMessage(message: FromView): void;
  getState(): { draft: string } | undefined;
  setState(state: { draft: string }): void;
}

declare function acquireVsCodeApi(): Host;

export const host = acquireVsCodeApi();

export const MODIFIER = navigator.userAgent.includes('Mac') ? 'Cmd' : 'Ctrl';

type Child = Node | string | false | undefined;

/** Makes an element. A string among its children is always text. */
export function el<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((child) => (typeof child === 'string' ? visible(child) : child || [])));
  return element;
}

export function button(label: string, className: string, onclick: () => void, title?: string): HTMLButtonElement {
  return el('button', { type: 'button', className, onclick, ...(title ? { title, ariaLabel: title } : {}) }, label);
}

/** Returns a button that runs one of the extension's commands. */
export function actionButton(label: string, className: string, action: Action, title?: string): HTMLButtonElement {
  return button(label, className, () => host.postMessage({ type: 'action', action }), title);
}

/** Draws a unified diff, which may cover several files. */
export function diff(patch: string): HTMLElement {
  const classes: Record<string, string> = { '+': 'added', '-': 'removed', ' ': '' };
  const lines = patch.replace(/\n$/, '').split('\n');
  const namesFile = (i: number) =>
    lines[i]?.startsWith('--- ') && lines[i + 1]?.startsWith('+++ ') && lines[i + 2]?.startsWith('@@');
  const classOf = (line: string, i: number) =>
    namesFile(i) || namesFile(i - 1) ? 'dim' : (classes[line.charAt(0)] ?? 'dim');
  return el(
    'pre',
    { className: 'lines', tabIndex: 0 },
    ...lines.map((line, i) => el('span', { className: classOf(line, i) }, `${line}\n`)),
  );
}
