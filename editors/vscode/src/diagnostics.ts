// The errors that the user's other extensions report.
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { findDocument } from './buffers';
import { isSame, openUris } from './files';
import type { FileError } from './protocol';
import { dependents, isScript, isValidated, openScript, scriptErrors } from './typescript';

/** VS Code does not say whether anything checks a file, so one that has never had diagnostics gets this long. */
const UNKNOWN_MS = 600;
/** TypeScript says when it has finished, so it is given nearly as long as Belay waits for an answer. */
const SCRIPTS_MS = 8000;

export function serveDiagnostics(client: LanguageClient): vscode.Disposable {
  const reports = new Reports();
  const scripts = new Scripts();
  return vscode.Disposable.from(
    reports,
    client.onRequest('belay/diagnostics', async (params: { uri: string; uris?: string[]; waitMs: number }) => {
      const opened = await Promise.all(
        (params.uris ?? [params.uri]).map(async (uri) => findDocument(uri) ?? openScript(vscode.Uri.parse(uri))),
      );
      const documents = opened.filter((document) => document !== undefined);
      const [checked] = await Promise.all([
        Promise.race([scripts.check(documents), sleep<string[]>(SCRIPTS_MS, [])]),
        ...documents.map((document) => reports.waitFor(document, params.waitMs)),
      ]);
      // VS Code's own list lags behind the TypeScript server, but for other files with a tab it is the fresher.
      const tabs = openUris().filter((uri) => !checked.includes(uri));
      const asked = [...scripts.errors].filter(([uri]) => !tabs.includes(uri));
      const reported = vscode.languages
        .getDiagnostics()
        .flatMap(([uri, all]) =>
          all
            .filter((found) => isError(found) && !(isTypeScripts(found) && asked.some(([file]) => isSame(file, uri))))
            .map((found) => errorIn(uri, found)),
        );
      return [...reported, ...asked.flatMap(([, errors]) => errors)];
    }),
  );
}

export function isError({ severity }: vscode.Diagnostic): boolean {
  return severity === vscode.DiagnosticSeverity.Error;
}

export function errorIn(uri: vscode.Uri, { range, message }: vscode.Diagnostic): FileError {
  return { uri: uri.toString(), line: range.start.line, message };
}

function isTypeScripts({ source }: vscode.Diagnostic): boolean {
  return source === 'ts';
}

/** Knows which versions of documents the other extensions have reported on. */
class Reports implements vscode.Disposable {
  private readonly versions = new WeakMap<vscode.TextDocument, number>();
  /** The languages for which a report is to be expected. */
  private readonly languages = new Set<string>();
  private readonly subscription = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
    for (const document of uris.flatMap((uri) => findDocument(uri.toString()) ?? [])) {
      this.versions.set(document, document.version);
      if (!isScript(document) || !vscode.languages.getDiagnostics(document.uri).every(isTypeScripts)) {
        this.languages.add(document.languageId);
      }
    }
  });

  async waitFor(document: vscode.TextDocument, waitMs: number): Promise<void> {
    const isCurrent = () => this.versions.get(document) === document.version;
    const isExpected = this.languages.has(document.languageId);
    // Plain text seldom has a checker, and a script with no tab has been put to TypeScript itself.
    const isUnlikely =
      document.languageId === 'plaintext' || (isScript(document) && !openUris().includes(document.uri.toString()));
    if (isCurrent() || (isUnlikely && !isExpected)) {
      return;
    }
    const deadline = Date.now() + Math.min(waitMs, isExpected ? Infinity : UNKNOWN_MS);
    while (!isCurrent() && Date.now() < deadline) {
      await sleep(25);
    }
    await sleep(150); // Syntax errors often come before type errors.
    this.versions.set(document, document.version);
  }

  dispose(): void {
    this.subscription.dispose();
  }
}

/** The errors that the TypeScript server last gave for each file that it was asked about. */
class Scripts {
  readonly errors = new Map<string, FileError[]>();
  /** An edit that takes an export away hides the files that used it, so those from before it are checked again. */
  private lastDependents: vscode.Uri[] = [];

  /** Checks the scripts among some documents, and the files that use them. It returns the URIs of all those. */
  async check(documents: vscode.TextDocument[]): Promise<string[]> {
    const scripts = documents.filter((document) => isScript(document) && isValidated(document));
    if (scripts.length === 0) {
      return [];
    }
    const checked = await this.ask(scripts.map(({ uri }) => uri));
    const earlier = this.lastDependents;
    this.lastDependents = await dependents(scripts);
    const others = new Map([...earlier, ...this.lastDependents].map((uri) => [uri.toString(), uri]));
    checked.forEach((uri) => others.delete(uri));
    return [...checked, ...(await this.ask([...others.values()]))];
  }

  private async ask(files: vscode.Uri[]): Promise<string[]> {
    for (const uri of files) {
      const errors = await scriptErrors(uri);
      if (errors) {
        this.errors.set(uri.toString(), errors);
      } else {
        this.errors.delete(uri.toString());
      }
    }
    return files.map(String);
  }
}
