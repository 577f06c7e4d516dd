// A whole job, from the request to the review, without the mouse.
import assert from 'node:assert/strict';
import { eventually, scenario } from '../editor.mjs';
import { edit, paused, read, run, together } from '../model.mjs';
import { files, inEditor, onDisk, says, vs } from '../window.mjs';

const PRICE = 'export const rate = 1;\n\nexport const fee = 2;\n\nexport const tip = 3;\n\nexport const end = 4;\n';
const TOTAL = 'export const total = 5;\n';

/** Each is the settings for autosave and for format on save. */
const WAYS = [
  ['afterDelay', true],
  ['off', false],
];

async function type(text) {
  await vs.chat.locator('textarea:focus').waitFor();
  await vs.page.keyboard.insertText(text);
  await vs.press('Enter');
}

for (const [i, [autoSave, formatOnSave]] of WAYS.entries()) {
  const [price, total, made] = ['price', 'total', 'made'].map((name) => `job${i}/${name}${i}.ts`);
  files({ [price]: PRICE, [total]: TOTAL });

  scenario(`a whole job is done by keys, with autosave ${autoSave} and format on save ${formatOnSave}`, async () => {
    await vs.useSettings({ 'files.autoSave': autoSave, 'editor.formatOnSave': formatOnSave });
    await vs.fresh('acceptEdits');
    await vs.keepAll();
    await vs.open(`price${i}.ts`);
    await vs.press('Control+End');
    await vs.page.keyboard.type('// mine\n');

    const edits = paused({
      text: 'On it.',
      ...together(edit(price, 'rate = 1', 'rate=10'), edit(price, 'tip = 3', 'tip=30'), edit(total, '5', '50')),
    });
    vs.model.will(together(read(price), read(total)), edits, run(`grep mine ${price} > ${made}`), 'Raised them.');
    await vs.press('Control+Alt+l');
    await type('Raise the prices');
    await vs.log.getByText(edits.text).waitFor();
    await type('And copy my comment');
    await type('/title Prices'); // Its answer shows that the server has the message before it.
    await vs.chat.locator('.item.output', { hasText: 'Prices' }).waitFor();
    edits.go();
    for (const ask of autoSave === 'off' ? [/grep mine/, /Save/] : [/grep mine/]) {
      await says(vs.chat.locator('.ask'), ask);
      await vs.asked('Allow');
      await vs.press('Control+Enter');
    }
    await vs.finished('Raised them.');
    assert.match(vs.model.heard(), /And copy my comment/);
    await vs.chat.getByText('3 files to review').waitFor();

    // The hunks are in the order of their files: the new one, two prices, and the total.
    await vs.press('Control+Alt+p');
    await vs.reviewing(3, 4);
    if (formatOnSave) {
      await eventually(async () => {
        await vs.press('Control+s'); // The formatter may still be starting.
        assert.match(vs.read(price), /tip = 30/);
      });
    }
    await eventually(async () =>
      assert.deepEqual(await vs.removedLines(price), ['export const rate = 1;', 'export const tip = 3;']),
    );
    await vs.press('Control+Alt+u');
    await vs.reviewing(3, 3);

    vs.model.will(edit(total, '50', '55'), 'Made it 55.');
    await vs.press('Control+Alt+m');
    await vs.enter(`Comment on the change at ${total}:1`, 'Make it 55');
    await vs.finished('Made it 55.');
    assert.match(vs.model.requests[0].messages.at(-1).content, /total = 50/);
    await inEditor(total, TOTAL.replace('5', '55'));
    await vs.press('Control+Alt+n');
    await vs.reviewing(1, 3);
    await vs.press('Control+Alt+y');
    await vs.reviewing(1, 2);
    await vs.press('Control+Shift+Alt+y');
    await vs.chat.getByText('to review').waitFor({ state: 'detached' });

    await onDisk(price, `${PRICE.replace('rate = 1', formatOnSave ? 'rate = 10' : 'rate=10')}// mine\n`);
    assert.deepEqual([vs.read(total), vs.read(made)], [TOTAL.replace('5', '55'), '// mine\n']);
    await vs.useSettings({});
  });
}
