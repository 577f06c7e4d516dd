import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';

/** The mode and the model that the user has chosen in this window, which a restarted server is told again. */
export class Choices implements vscode.Disposable {
  modeIsChosen = false;
  /** The requests that chose the model, in order, as each may build on the one before. */
  private requests: { method: string; params: { model?: string; provider?: string; text?: string } }[] = [];

  /** A setting that changes is a later choice. */
  private readonly subscription = vscode.workspace.onDidChangeConfiguration((change) => {
    const changed = (name: string) => change.affectsConfiguration(`belay.${name}`);
    const model = vscode.workspace.getConfiguration('belay').get('model');
    if (
      changed('provider') ||
      changed('baseUrl') ||
      (changed('model') && model !== this.requests.at(-1)?.params.model)
    ) {
      this.forgetModel();
    }
    this.modeIsChosen &&= !changed('mode');
  });

  /** Reports whether the model may be on another server than the one that the settings name. */
  get mayHaveLeftServer(): boolean {
    return this.requests.some(({ params }) => params.provider ?? params.text);
  }

  addModel(params: { model?: string; provider?: string }): void {
    this.requests.push({ method: 'belay/setModel', params });
  }

  addModelCommand(text: string): void {
    this.requests.push({ method: 'belay/chat', params: { text } });
  }

  forgetModel(): void {
    this.requests = [];
  }

  /** Tells a new server of the choices, given the mode that the last one was in. */
  async restore(client: LanguageClient, mode?: string): Promise<void> {
    if (this.modeIsChosen && mode) {
      await client.sendRequest('belay/setMode', { mode });
    }
    for (const { method, params } of this.requests) {
      await client.sendRequest(method, params).catch(() => undefined); // The chat shows which model is in use.
    }
  }

  dispose(): void {
    this.subscription.dispose();
  }
}
