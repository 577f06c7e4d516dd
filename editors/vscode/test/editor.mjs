// Real VS Code in a browser, with the packaged extension, a home of its own and a scripted model.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import { startModel } from './model.mjs';

/** Only a failure takes this long. */
const PATIENCE_MS = 60_000;
const VSIX = fileURLToPath(new URL('../../../bin/belay.vsix', import.meta.url));

const SETTINGS = {
  'files.autoSave': 'off',
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.editor.enablePreview': false,
  'workbench.tips.enabled': false,
  'workbench.reduceMotion': 'on',
  'window.autoDetectColorScheme': true,
  'editor.minimap.enabled': false,
  'editor.quickSuggestions': { other: 'off' },
  'editor.formatOnSave': true,
  'chat.disableAIFeatures': true,
  'remote.autoForwardPorts': false,
  'security.workspace.trust.startupPrompt': 'never',
  'git.enabled': false,
  'terminal.integrated.gpuAcceleration': 'off',
  'extensions.autoCheckUpdates': false,
  'extensions.ignoreRecommendations': true,
  'json.schemaDownload.enable': false,
  'typescript.disableAutomaticTypeAcquisition': true,
  'belay.settings': { 'price-in': 1, 'price-out': 5, 'max-context-tokens': 200_000 },
};

/** Tries a check until it stops throwing, and returns its result. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) {
        throw error;
      }
    }
  }
}

let failed = false;

/** Once a test has failed, the window is in no known state, and each of the rest would wait in vain. */
export function scenario(name, body) {
  test(name, async (t) => {
    if (failed) {
      return t.skip('an earlier test failed');
    }
    failed = true;
    await body();
    failed = false;
  });
}

export class Editor {
  root = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'belay-')));
  project = path.join(this.root, 'shop');
  /** Nothing of the user's: no key, no local model server, no container engine. */
  env = {
    PATH: process.env.PATH,
    HOME: path.join(this.root, 'home'),
    BELAY_LOCAL_SERVERS: ',',
    BELAY_SANDBOX: 'external',
    DOCKER_HOST: `unix://${this.root}/no-docker.sock`,
    EXTENSIONS_GALLERY: '{}',
  };

  /**
   * Starts VS Code on a project of these files. With `setUp`, Belay is told of the model. With `untrusted`, the
   * window is left in Restricted Mode.
   */
  async start(files = {}, { setUp = false, untrusted = false } = {}) {
    const prefix = process.env.TEST_CODE_SERVER;
    if (!prefix) {
      throw new Error('TEST_CODE_SERVER must name the conda prefix of code-server.');
    }
    this.model = await startModel();
    fs.mkdirSync(this.env.HOME);
    Object.entries(files).forEach(([name, text]) => this.write(name, text));
    this.configure({ 'belay.baseUrl': setUp ? `${this.model.url}/v1` : undefined });

    const node = path.join(prefix, 'bin/node');
    const args = [path.join(prefix, 'share/code-server/out/node/entry.js'), `--user-data-dir=${this.root}/data`];
    execFileSync(node, [...args, '--install-extension', VSIX], { env: this.env, stdio: 'pipe' });
    const off = ['telemetry', 'update-check', 'proxy', ...(untrusted ? [] : ['workspace-trust'])].map(
      (what) => `--disable-${what}`,
    );
    this.server = spawn(node, [...args, '--auth=none', '--bind-addr=127.0.0.1:0', ...off], {
      env: this.env,
      detached: true,
    });
    process.once('exit', () => this.kill());
    ['SIGINT', 'SIGTERM'].forEach((signal) => process.once(signal, () => process.exit(1)));
    let log = '';
    [this.server.stdout, this.server.stderr].forEach((stream) => stream.on('data', (data) => (log += data)));

    this.browser = await chromium.launch({
      executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
      env: { PATH: this.env.PATH, HOME: this.env.HOME },
      chromiumSandbox: process.getuid() !== 0,
      args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    });
    this.page = await this.browser.newPage({ viewport: { width: 1280, height: 800 }, colorScheme: 'dark' });
    this.page.setDefaultTimeout(PATIENCE_MS);
    this.page.on('dialog', (dialog) => dialog.accept());
    this.chat = this.page.frameLocator('iframe.webview').frameLocator('#active-frame');
    this.input = this.chat.getByLabel('Message to Belay');
    this.log = this.chat.getByRole('log');
    this.status = this.page.locator('[id="belay.belay.belay.status"]');
    this.url = await eventually(() => {
      const url = /listening on (http:\S+)/.exec(log)?.[1];
      return url ?? Promise.reject(new Error(`code-server did not start:\n${log}`));
    });
    const query = `folder=${this.project}`;
    await (untrusted ? this.page.goto(`${this.url}?${query}`) : this.visit(query));
  }

  async stop() {
    await this.browser?.close();
    this.model?.close();
    if (this.server?.exitCode === null) {
      const exited = once(this.server, 'exit');
      this.kill();
      await exited;
    }
    await fs.promises.rm(this.root, { recursive: true, force: true, maxRetries: 10 });
  }

  kill() {
    if (this.server.exitCode === null && !this.server.signalCode) {
      process.kill(-this.server.pid, 'SIGKILL');
    }
  }

  /** Returns the ids of the Belay servers that this VS Code has started. */
  belays() {
    return fs
      .readdirSync('/proc')
      .filter((pid) => {
        try {
          const [program, verb] = fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
          return program.startsWith(`${this.root}/`) && verb === 'serve';
        } catch {
          return false; // not a process, or one that has ended
        }
      })
      .map(Number);
  }

  write(name, text) {
    const file = path.resolve(this.project, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }

  /** Replaces the user's settings, and those that the extension has stored for this machine. */
  configure(settings) {
    this.write(`${this.root}/data/Machine/settings.json`, '{}');
    this.write(`${this.root}/data/User/settings.json`, JSON.stringify({ ...SETTINGS, ...settings }));
  }

  /** Sets some of the project's own settings, in place of the last that this set, and waits until they hold. */
  async useSettings(settings) {
    this.projectSettings ??= JSON.parse(this.read('.vscode/settings.json') ?? '{}');
    const title = randomUUID();
    this.write(
      '.vscode/settings.json',
      JSON.stringify({ ...this.projectSettings, ...settings, 'window.title': title }),
    );
    await this.page.waitForFunction((title) => document.title.includes(title), title);
  }

  read(name) {
    const file = path.resolve(this.project, name);
    return fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : undefined;
  }

  async visit(query) {
    await this.page.goto(`${this.url}?${query}`);
    await this.status.waitFor();
    await this.openChat();
  }

  async openChat() {
    await this.status.click();
    await this.chat.locator('textarea[placeholder]').waitFor();
  }

  async reload() {
    await Promise.all([this.page.waitForEvent('load'), this.command('Developer: Reload Window')]);
    await this.status.getByText('·').waitFor();
    await this.openChat();
  }

  /** Drags the sidebar to a width, and waits until the chat has been drawn at it. */
  async sidebar(width) {
    const { x, y, width: now } = await this.page.locator('.part.sidebar').boundingBox();
    await this.page.mouse.move(x + now, y + 10);
    await this.page.mouse.down();
    await this.page.mouse.move(x + width, y + 10);
    await this.page.mouse.up();
    await this.input.evaluate(async (_, width) => {
      do {
        await new Promise(requestAnimationFrame);
      } while (Math.abs(document.body.clientWidth - width) > 5);
      await new Promise(requestAnimationFrame);
    }, width);
  }

  /** Chooses a row of the open quick pick. */
  async pick(label) {
    await this.page.locator('.quick-input-list .monaco-list-row', { hasText: label }).first().click();
  }

  /** Answers the input box that shows this text. */
  async enter(prompt, text) {
    const box = this.page.locator('.quick-input-widget', { hasText: prompt }).locator('.quick-input-box input');
    await box.fill(text);
    await box.press('Enter');
  }

  /** A view that is still taking the focus closes the palette, so this may take more than one try. */
  async palette(text, label) {
    const timeout = 10_000;
    const box = this.page.locator('.quick-input-box input');
    const row = this.page.locator('.quick-input-list .label-name').getByText(label, { exact: true }).first();
    await eventually(async () => {
      if (!(await box.isVisible())) {
        await this.page.locator('.command-center-center').click({ timeout });
      }
      await box.fill(text, { timeout });
      await row.waitFor({ timeout });
    });
    await row.click();
  }

  command(title) {
    return this.palette(`>${title}`, title);
  }

  /** Opens a file, with the focus in it. */
  async open(name) {
    await this.palette(name, name);
    await this.page.locator(`.monaco-editor.focused[data-uri$="/${name}"]`).waitFor();
  }

  /** Returns the text that a file's editor shows. */
  shown(name) {
    return this.page.locator(`.monaco-editor[data-uri$="/${name}"] .view-line`).evaluateAll((lines) =>
      lines
        .sort((a, b) => a.offsetTop - b.offsetTop)
        .map((line) => line.textContent.replaceAll('\u00a0', ' '))
        .join('\n'),
    );
  }

  /** Returns the removed lines that a file's editor shows beside its own. */
  removedLines(name) {
    return this.page.locator(`.monaco-editor[data-uri$="/${name}"] .view-line span`).evaluateAll((spans) =>
      spans
        .sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
        .map((span) => getComputedStyle(span, '::after'))
        .filter(({ textDecorationLine }) => textDecorationLine === 'line-through')
        .map(({ content }) => JSON.parse(content)),
    );
  }

  /** Waits until a key has led to one of the hunks. */
  reviewing(nth, of) {
    return this.page.locator('.statusbar').getByText(`Belay: Change ${nth} of ${of}`).waitFor();
  }

  /** Keeps whatever earlier tests have left to review. */
  async keepAll() {
    await eventually(async () => {
      await this.input.press('Control+Shift+Alt+y');
      await this.chat.getByText('to review').waitFor({ state: 'detached', timeout: 5000 });
    });
  }

  /** Waits until an ask has an option, and takes answers. */
  asked(option) {
    return this.chat.locator('.ask button:enabled').getByText(option, { exact: true }).waitFor();
  }

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
    }
  }

  async send(text) {
    await this.input.fill(text);
    await this.input.press('Enter');
  }

  click(name) {
    return this.chat.getByRole('button', { name, exact: true }).click();
  }

  async rewind(message) {
    const button = this.chat.locator('.item.user', { hasText: message }).getByRole('button', { name: 'Rewind' });
    const confirm = this.page.getByRole('dialog').getByRole('button', { name: 'Rewind' });
    // The key is lost if a window that has just been reloaded moves the focus, or draws the chat again.
    await eventually(async () => {
      if (!(await confirm.isVisible())) {
        await button.press('Enter');
      }
      await confirm.waitFor({ timeout: 5000 });
    });
    await confirm.click();
  }

  /** Waits until the chat shows some text, and no work is under way. */
  async finished(text) {
    await this.log.getByText(text).last().waitFor();
    await this.idle();
  }

  idle() {
    return this.chat.getByRole('button', { name: 'Stop', exact: true }).waitFor({ state: 'hidden' });
  }

  /** Begins a new session in a mode. */
  async fresh(mode) {
    await this.send('/new');
    await this.chat.getByText('What shall we work on?').waitFor();
    await this.send(`/mode ${mode}`);
    await this.chat.locator('.item.output', { hasText: mode }).waitFor();
    await this.idle();
  }
}
