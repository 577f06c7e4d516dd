// The menu of what can be attached to a message.
import * as path from 'node:path';
import * as vscode from 'vscode';
import { fileAttachment } from './attachments';
import { nameOf } from './files';
import type { Attachment } from './messages';
import { readTerminal } from './terminal';
import { count, literal } from './text';

interface Source extends vscode.QuickPickItem {
  /** Returns the attachments, or throws a sentence that says why there are none. */
  take(): Attachment[] | Promise<Attachment[]>;
}

export async function pickAttachments(): Promise<Attachment[]> {
  const sources = [
    activeFile(),
    problems(),
    {
      label: '$(git-compare) Git diff',
      description: 'What is not committed',
      take: () => [{ label: 'Git diff', context: { gitDiff: true as const } }],
    },
    terminalOutput(),
    { label: '$(files) A file or an image…', take: pickFiles },
  ].filter((source) => source !== undefined);
  const choice = await vscode.window.showQuickPick<Source>(sources, { title: 'Attach to the next message' });
  return choice?.take() ?? [];
}

export async function pickFiles(): Promise<Attachment[]> {
  const files = await vscode.window.showOpenDialog({ canSelectMany: true, openLabel: 'Attach' });
  return files?.map(fileAttachment) ?? [];
}

function activeFile(): Source | undefined {
  const document = vscode.window.activeTextEditor?.document;
  if (!document) {
    return undefined;
  }
  const label = path.basename(document.fileName);
  return {
    label: '$(file) This file',
    description: literal(label),
    take: () => [
      document.uri.scheme === 'file'
        ? fileAttachment(document.uri)
        : { label, context: { label, text: document.getText() } },
    ],
  };
}

function problems(): Source {
  const lines = vscode.languages.getDiagnostics().flatMap(([uri, all]) =>
    all
      .filter(({ severity }) => uri.scheme === 'file' && severity <= vscode.DiagnosticSeverity.Warning)
      .map(({ range, severity, message }) => {
        const kind = vscode.DiagnosticSeverity[severity].toLowerCase();
        return `${nameOf(uri)}:${range.start.line + 1}: ${kind}: ${message}`;
      }),
  );
  const label = count(lines.length, 'problem');
  return {
    label: '$(warning) Problems',
    description: lines.length > 0 ? `${label} in the workspace` : 'None',
    take: () => {
      if (lines.length === 0) {
        throw new Error('there are no errors or warnings to attach.');
      }
      return [{ label, context: { label: 'Errors and warnings', text: lines.join('\n') } }];
    },
  };
}

function terminalOutput(): Source {
  const terminal = vscode.window.activeTerminal;
  return {
    label: '$(terminal) Terminal output',
    description: terminal ? 'Its selection, or its last lines' : 'No terminal is open',
    take: async () => {
      const lines = terminal ? await readTerminal() : [];
      if (lines.length === 0) {
        throw new Error('there is no terminal output to attach.');
      }
      const context = { label: 'Terminal output', text: lines.join('\n') };
      return [{ label: `Terminal, ${count(lines.length, 'line')}`, context }];
    },
  };
}
