import * as vscode from 'vscode';
import {
  CancellationToken,
  CloseAction,
  ErrorAction,
  LanguageClient,
  RevealOutputChannelOn,
  type StaticFeature,
} from 'vscode-languageclient/node';
import type { Keys } from './keys';
import { editOnDisk } from './saving';

/** The settings that the server takes under names of their own. */
const NAMED_SETTINGS = ['provider', 'baseUrl', 'model', 'api', 'reasoningEffort', 'mode', 'sandbox'];

export interface Hooks {
  /** Registers handlers on a client that is about to start. */
  serve(client: LanguageClient): void;
  /** Runs after each start, before any other request is sent. */
  started(client: LanguageClient, afterCrash: boolean): Promise<void>;
  /** Runs after the server has been sent other settings. */
  configured(client: LanguageClient): void;
  stopped(): void;
}

/** One `belay serve` for all of the window's folders. It starts on demand, and again after a crash. */
export class Server implements vscode.Disposable {
  private running?: Promise<LanguageClient>;
  private stopping?: Promise<unknown>;
  private crashedAt = 0;
  private afterCrash = false;
  private readonly log = vscode.window.createOutputChannel('Belay', { log: true });
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly home: vscode.Uri,
    private readonly keys: Keys,
    private readonly hooks: Hooks,
  ) {
    this.subscriptions = [
      this.log,
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.restart()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (['path', 'baseUrl', 'provider'].some((name) => change.affectsConfiguration(`belay.${name}`))) {
          void this.restart(); // a stored key belongs to one endpoint
        } else if ([...NAMED_SETTINGS, 'settings'].some((name) => change.affectsConfiguration(`belay.${name}`))) {
          void this.running?.then(async (client) => {
            await client.sendNotification('workspace/didChangeConfiguration', { settings: { belay: settings() } });
            hooks.configured(client);
          });
        }
      }),
    ];
  }

  async request<T>(method: string, params: object = {}): Promise<T> {
    return (await this.client()).sendRequest<T>(method, params);
  }

  client(): Promise<LanguageClient> {
    this.running ??= this.start().catch((error: unknown) => {
      this.running = undefined;
      throw error;
    });
    return this.running;
  }

  /** Starts the server anew. If that fails, the next request says why. */
  async restart(afterCrash = false): Promise<void> {
    this.afterCrash = afterCrash;
    await this.stop();
    await this.client().catch(() => undefined);
  }

  async stop(): Promise<void> {
    const running = this.running;
    this.running = undefined;
    if (running) {
      this.stopping = running
        .then((client) => client.dispose(5000))
        .catch(() => undefined)
        .then(() => this.hooks.stopped());
    }
    await this.stopping;
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async start(): Promise<LanguageClient> {
    await this.stopping; // two clients cannot register the same commands
    const folder = vscode.workspace.workspaceFolders?.[0];
    if (!folder) {
      throw new Error('Open a folder to use Belay.');
    }
    const bundled = vscode.Uri.joinPath(this.home, 'dist', process.platform === 'win32' ? 'belay.exe' : 'belay').fsPath;
    const command = vscode.workspace.getConfiguration('belay').get<string>('path') || bundled;
    const env = { ...process.env, ...(await this.keys.environment()) };

    const client: LanguageClient = new LanguageClient(
      'belay',
      'Belay',
      { command, args: ['serve'], options: { cwd: folder.uri.fsPath, env } },
      {
        documentSelector: [{ scheme: 'file' }],
        initializationOptions: settings(),
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            setTimeout(() => void this.crashed());
            return { action: CloseAction.DoNotRestart, handled: true };
          },
        },
        middleware: {
          // The code actions' commands go through the chat, like all else.
          executeCommand: (name, args) => vscode.commands.executeCommand('belay.relay', name, args),
          provideCodeActions: async (document, range, context, token, next) =>
            (await next(document, range, context, token))?.map(retitle),
          workspace: {
            handleApplyEdit: async (params, next) =>
              (await editOnDisk(client, params.edit)) ? { applied: true } : next(params, CancellationToken.None),
          },
        },
      },
    );
    client.registerFeature(fullClient);
    this.hooks.serve(client);
    await client.start().catch((error: unknown) => {
      throw new Error(`Belay did not start (${messageOf(error)}). Its channel in the Output view may say why.`);
    });
    await this.hooks.started(client, this.afterCrash);
    this.afterCrash = false;
    return client;
  }

  /** A server that keeps crashing waits for the next request. */
  private async crashed(): Promise<void> {
    const again = Date.now() - this.crashedAt > 10_000;
    this.crashedAt = Date.now();
    this.afterCrash = true;
    await (again ? this.restart(true) : this.stop());
  }
}

/** Words the server's one quick fix as VS Code words others of its kind. */
function retitle(action: vscode.Command | vscode.CodeAction): vscode.Command | vscode.CodeAction {
  if (action instanceof vscode.CodeAction && action.kind?.value === vscode.CodeActionKind.QuickFix.value) {
    action.title = 'Fix with Belay';
  }
  return action;
}

const fullClient: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { belay: { navigation: true, tasks: true } };
  },
  initialize() {},
  getState: () => ({ kind: 'static' }),
  clear() {},
};

/** Returns only what the user has set, so that Belay's own config holds for the rest. */
function settings(): Record<string, unknown> {
  const config = vscode.workspace.getConfiguration('belay');
  const named = NAMED_SETTINGS.map(
    (name) => [name.replace(/[A-Z]/g, '-$&').toLowerCase(), config.get<string>(name)] as const,
  ).filter(([, value]) => value);
  return { ...config.get<object>('settings'), ...Object.fromEntries(named) };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
