import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { Choices } from './choices';
import { serveDiagnostics } from './diagnostics';
import { serveDocuments } from './documents';
import type { Keys } from './keys';
import type { Ending, Said, State, ToView } from './messages';
import { serveNavigation } from './navigation';
import type { Answer, Ask, ChatCommand, Event, Models, Outcome, Task } from './protocol';
import { messageOf, Server, type Hooks } from './server';
import { Transcript } from './transcript';

/** The session on screen: what has been said, what is being asked, and how things stand. */
export class Conversation implements Hooks, vscode.Disposable {
  private readonly posted = new vscode.EventEmitter<ToView>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly asked = new vscode.EventEmitter<Ask>();
  private readonly ended = new vscode.EventEmitter<Event>();
  private readonly tasksChanged = new vscode.EventEmitter<Task[]>();
  /** Fires with each change that the chat view must show. */
  readonly onDidPost = this.posted.event;
  /** Fires when the agent's changes to files may be different. */
  readonly onDidChangeFiles = this.changed.event;
  readonly onDidAsk = this.asked.event;
  /** Fires with the `done` event of a turn in any session. */
  readonly onDidEndTurn = this.ended.event;
  readonly onDidChangeTasks = this.tasksChanged.event;

  readonly server: Server;
  readonly transcript = new Transcript((message) => this.posted.fire(message));
  readonly state: State = {
    status: {},
    working: false,
    todos: [],
    asks: [],
    commands: [],
    attached: [],
    answersInBox: true,
    unreviewed: 0,
  };
  readonly choices = new Choices();
  /** The project's tasks, the oldest first. */
  tasks: Task[] = [];

  private readonly answers = new Map<number, (answer: Answer | null) => void>();
  /** The requests under way that were sent from the session on screen. */
  private readonly requests = new Set<symbol>();
  private turnIsRunning = false;
  private serving?: vscode.Disposable;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly keys: Keys,
  ) {
    this.server = new Server(context.extensionUri, keys, this);
  }

  update(change: Partial<State>): void {
    this.posted.fire({ type: 'state', state: Object.assign(this.state, change) });
  }

  /** Reports whether a text is a chat command that runs no turn. */
  isCommand(text: string): boolean {
    const [word] = text.trim().toLowerCase().split(/\s/, 1);
    return this.state.commands.some(({ name, prompt }) => !prompt && name === word);
  }

  /** The user may write a prompt at any time, so the list is asked for again when it is needed. */
  async listCommands(): Promise<void> {
    const commands = await this.server.request<ChatCommand[]>('belay/commands').catch(() => this.state.commands);
    this.update({ commands });
  }

  /** Sends what the user typed: a message or a chat command. During a turn, a message steers it. */
  async send(said: Said, more: object = {}): Promise<Outcome | undefined> {
    const { text } = said;
    const outcome = await this.converse('belay/chat', { text, mentions: true, ...more }, said);
    if (outcome?.stopReason === 'done' && /^\/model\s+\S/i.test(text)) {
      this.choices.addModelCommand(text);
    }
    return outcome;
  }

  /** Sends a request that has an outcome, and shows it in the chat. */
  async converse(method: string, params: object, echo?: Said): Promise<Outcome | undefined> {
    const request = Symbol(method);
    this.requests.add(request);
    this.updateWorking();
    try {
      const client = await this.server.client();
      this.requests.add(request); // A server that had to start may have begun another session.
      const send = () => client.sendRequest<Outcome>(method, params);
      const outcome = await (echo ? this.transcript.say(echo, send) : send());
      if (outcome.cause === 'model') {
        outcome.text = this.keys.reword(outcome.text);
      }
      // Until it has a turn, a chat command is about the project's latest session, whose events are not shown.
      if (this.requests.has(request) && outcome.sessionId !== this.state.session) {
        this.transcript.add({ kind: outcome.stopReason === 'error' ? 'error' : 'output', text: outcome.text });
      }
      return outcome;
    } catch (error) {
      if (this.requests.has(request)) {
        this.transcript.add({ kind: 'error', text: `Not finished: ${messageOf(error)}` });
      }
      return undefined;
    } finally {
      this.requests.delete(request);
      this.updateWorking();
      this.changed.fire();
    }
  }

  /** Shows another session, or with no id a new one. A turn of the one before goes on. */
  async useSession(sessionId?: string): Promise<void> {
    await this.server.request('belay/useSession', { sessionId });
  }

  /** Shows a session, unless it is on screen already. */
  async showSession(sessionId: string): Promise<void> {
    if (sessionId !== this.state.session) {
      await this.useSession(sessionId);
    }
  }

  async setMode(mode: string): Promise<void> {
    await this.server.request('belay/setMode', { mode, sessionId: this.state.session });
  }

  async setModel(choice: { model?: string; provider?: string }): Promise<void> {
    await this.server.request('belay/setModel', { ...choice, sessionId: this.state.session });
    this.choices.addModel(choice);
    this.configured(await this.server.client());
  }

  async stop(): Promise<void> {
    const args = [{ sessionId: this.state.session }];
    await this.server.request('workspace/executeCommand', { command: 'belay.cancel', arguments: args });
  }

  answer(id: number, answer: Answer | null): void {
    this.answers.get(id)?.(answer);
    this.answers.delete(id);
    this.update({ asks: this.state.asks.filter((ask) => ask.id !== id) });
  }

  /** Puts some asks before the others, as the chat shows one at a time. */
  raiseAsk(isWanted: (ask: Ask) => boolean): void {
    this.update({ asks: this.state.asks.toSorted((a, b) => Number(isWanted(b)) - Number(isWanted(a))) });
  }

  /** Returns the task or the attempt that has an id. */
  findTask(id: string): Task | undefined {
    return this.tasks.flatMap((task) => [task, ...(task.attempts ?? [])]).find((task) => task.id === id);
  }

  serve(client: LanguageClient): void {
    this.serving?.dispose();
    this.serving = vscode.Disposable.from(
      serveDocuments(client, () => this.changed.fire()),
      serveDiagnostics(client),
      serveNavigation(client),
      client.onNotification('belay/event', (event: Event) => this.handleEvent(event)),
      client.onNotification('belay/withdraw', ({ id }: { id: number }) => this.answer(id, null)),
      // The library spreads params that are an array.
      client.onNotification('belay/tasksChanged', (...tasks: Task[]) => this.setTasks(tasks)),
      client.onRequest('belay/ask', (ask: Ask) => {
        this.update({ asks: [...this.state.asks, ask] });
        this.asked.fire(ask);
        return new Promise<Answer | null>((resolve) => this.answers.set(ask.id, resolve));
      }),
    );
  }

  async started(client: LanguageClient, afterCrash: boolean): Promise<void> {
    const { mode } = this.state.status;
    const { ending } = this.state;
    const sessionId = this.context.workspaceState.get<string>('session');
    // A session is not stored until its first turn, so there may be none to resume.
    const resumed = sessionId && (await client.sendRequest('belay/useSession', { sessionId }).catch(() => false));
    if (!resumed) {
      await client.sendRequest('belay/subscribe', {});
    }
    await this.choices.restore(client, mode);
    if (afterCrash) {
      this.transcript.add({ kind: 'error', text: 'The server crashed, and was restarted with the session.' });
    }
    // A turn that failed for want of a model can be retried once that is set up.
    this.update({
      commands: await client.sendRequest<ChatCommand[]>('belay/commands', {}),
      ending: resumed ? ending : undefined,
    });
    this.configured(client);
  }

  /** Learns whether there is a model. It calls none, and does not wait, as the model's server may be slow. */
  configured(client: LanguageClient): void {
    client.sendRequest<Models>('belay/models', {}).then(
      ({ current, fault, noneFound }) =>
        this.update({
          status: { ...this.state.status, model: current || undefined },
          problem: current
            ? undefined
            : { cause: noneFound ? 'noModel' : 'other', text: fault && this.keys.reword(fault) },
        }),
      (error: unknown) => client.isRunning() && this.update({ problem: { cause: 'other', text: messageOf(error) } }),
    );
  }

  stopped(): void {
    this.state.asks.forEach(({ id }) => this.answer(id, null));
    this.setTasks([]); // The next server sends a list only if there are any.
    this.transcript.endTurn();
    this.turnIsRunning = false;
    this.updateWorking();
  }

  dispose(): void {
    const emitters = [this.posted, this.changed, this.asked, this.ended, this.tasksChanged];
    vscode.Disposable.from(this.server, this.choices, ...emitters).dispose();
    this.serving?.dispose();
  }

  private setTasks(tasks: Task[]): void {
    this.tasks = tasks;
    this.tasksChanged.fire(tasks);
  }

  private updateWorking(): void {
    this.update({ working: this.turnIsRunning || this.requests.size > 0 });
  }

  private reset(session: string): void {
    if (session !== this.state.session) {
      this.requests.clear();
    }
    this.turnIsRunning = false;
    void this.context.workspaceState.update('session', session);
    const status = { ...this.state.status, usage: undefined, context: undefined };
    this.update({ session, status, todos: [], ending: undefined, working: this.requests.size > 0 });
    this.changed.fire();
  }

  private handleEvent(event: Event): void {
    if (event.cause === 'model') {
      event.text = this.keys.reword(event.text);
    }
    if (event.type === 'done' || (event.type === 'tool_result' && (event.diff || event.tool === 'run_bash'))) {
      this.changed.fire();
    }
    if (event.type === 'done' && !event.command && !event.past) {
      this.ended.fire(event);
    }
    if (event.type === 'settings' && event.mode && event.seq) {
      this.choices.modeIsChosen = true;
    }
    if (event.type === 'reset') {
      this.reset(event.sessionId);
    } else if (event.sessionId !== this.state.session) {
      return; // That session's events come again when the user goes back to it.
    }
    const { mode, model, sandbox, context, window, usage } = event;
    const changes = Object.entries({ mode, model, sandbox, context, window, usage }).filter(
      ([, value]) => value !== undefined,
    );
    if (changes.length > 0) {
      this.update({ status: { ...this.state.status, ...Object.fromEntries(changes) } });
    }
    this.transcript.handleEvent(event);
    if (event.type === 'start') {
      this.turnIsRunning = true;
      this.update({ problem: undefined, ending: undefined, working: true });
    } else if (event.type === 'done' && !event.command) {
      this.turnIsRunning = false;
      this.state.ending = endingOf(event, this.state.status.mode);
      this.updateWorking();
    } else if (event.type === 'todos') {
      this.update({ todos: event.todos ?? [] });
    }
  }
}

function endingOf({ stopReason, cause }: Event, mode?: string): Ending | undefined {
  switch (stopReason) {
    case 'error':
      return cause ?? 'failed';
    case 'cancelled':
      return 'stopped';
    default:
      return stopReason === 'done' && mode === 'plan' ? 'plan' : undefined;
  }
}
