// Remote windows, several folders and none. The last of these leave the project.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { eventually, scenario } from '../editor.mjs';
import { edit, read } from '../model.mjs';
import { changes, files, onDisk, says, vs } from '../window.mjs';

files({ 'remote.txt': 'here\n' });

scenario('the window is remote: Belay runs beside the workspace, and links, asks and diffs reach it', async () => {
  const config = await vs.page.locator('#vscode-workbench-web-configuration').getAttribute('data-settings');
  assert.ok(JSON.parse(config).remoteAuthority);
  const parent = /^PPid:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${vs.belays().at(-1)}/status`, 'utf8'))[1];
  assert.match(fs.readFileSync(`/proc/${parent}/cmdline`, 'utf8'), /--type=extensionHost/);

  await vs.fresh('default');
  const remote = `.monaco-editor[data-uri^="vscode-remote://"][data-uri$="${vs.project}/remote.txt"]`;
  vs.model.will({ text: 'See `remote.txt`.', ...read('remote.txt') }, edit('remote.txt', 'here', 'there'), 'Moved.');
  await vs.send('Move it');
  await vs.chat.locator('.item.text').getByRole('button', { name: 'remote.txt' }).click();
  await says(vs.page.locator(remote), /here/);
  await vs.click('Open diff');
  await says(vs.page.locator('.monaco-diff-editor .editor.modified'), /there/);
  await vs.click('Allow');
  await vs.finished('Moved.');
  await changes().getByText('remote.txt').click();
  await says(vs.page.locator(`.monaco-diff-editor ${remote}`), /there/);
  assert.equal(vs.read('remote.txt'), 'there\n');
});

scenario('a second folder of the workspace can be mentioned and edited', async () => {
  const file = `${vs.root}/other/far.txt`;
  vs.write(file, 'far away\n');
  vs.write('../both.code-workspace', JSON.stringify({ folders: [{ path: 'shop' }, { path: 'other' }] }));
  // Now and then, VS Code loads a workspace file as if it named no folder.
  const empty = vs.chat.getByRole('button', { name: 'Open Folder' });
  await eventually(async () => {
    await vs.visit(`workspace=${vs.root}/both.code-workspace`);
    await empty.or(vs.chat.getByRole('button', { name: 'Mode: default' })).waitFor();
    assert.equal(await empty.count(), 0);
  });
  vs.model.will(read(file), edit(file, 'away', 'and wide'), 'Reached it.');
  await vs.send(`Change @${file} please`);
  await vs.click('Allow');
  await vs.finished('Reached it.');
  assert.match(JSON.stringify(vs.model.requests[0].messages), /far away/);
  await onDisk(file, 'far and wide\n');
});

scenario('a command that is typed before the server is up leaves the attachments', async () => {
  const binary = fileURLToPath(new URL('../../../../bin/belay', import.meta.url));
  const [slow, gate] = [`${vs.root}/slow-belay`, `${vs.root}/gate`];
  const script = `#!/bin/sh\nuntil [ -e '${gate}' ]; do sleep 0.05; done\nexec '${binary}' "$@"\n`;
  fs.writeFileSync(slow, script, { mode: 0o755 });
  vs.configure({ 'belay.path': slow, 'belay.baseUrl': `${vs.model.url}/v1` });
  await vs.visit(`folder=${vs.project}`);
  await vs.open('remote.txt');
  await vs.press('Control+a');
  const chips = vs.chat.locator('.attached');
  await says(chips, /remote\.txt/);
  await vs.send('/help');
  await vs.open('remote.txt'); // By the end of this, the extension has the command.
  vs.write(gate, '');
  await vs.chat.locator('.item.output', { hasText: '/rewind N' }).waitFor();
  await says(chips, /remote\.txt/);
});

scenario('a window with no folder offers to open one', async () => {
  await vs.visit('ew=true');
  await vs.click('Open Folder');
  await vs.page.locator('.quick-input-title', { hasText: 'Open Folder' }).waitFor();
});
