// The window that the scenarios share, and what they often check in it.
import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { Editor, eventually } from './editor.mjs';

export const vs = new Editor();
before(() => vs.start());
after(() => vs.stop());

/** Adds files to the project before the window opens, and returns them. */
export function files(texts) {
  Object.entries(texts).forEach(([name, text]) => vs.write(name, text));
  return texts;
}

export const changes = () => vs.page.getByRole('tree', { name: 'Changes' });
export const onDisk = (name, text) => eventually(() => assert.equal(vs.read(name), text));
export const inEditor = (name, text) => eventually(async () => assert.equal(await vs.shown(name), text));
export const says = (locator, pattern) => eventually(async () => assert.match(await locator.innerText(), pattern));
