import * as vscode from 'vscode';
import { linesIn } from './text';

/** Where nothing is selected, this many lines from the end are read. */
const LINES = 200;

/**
 * Returns the active terminal's selection, or else its last lines. It goes by way of the clipboard, whose text it puts
 * back: the API for reading a command's output needs shell integration, and drops what comes just before the end.
 */
export async function readTerminal(): Promise<string[]> {
  const { clipboard } = vscode.env;
  const run = (command: string) => vscode.commands.executeCommand(`workbench.action.terminal.${command}`);
  const copy = async () => {
    await run('copySelection');
    return linesIn((await clipboard.readText()).trimEnd());
  };
  const before = await clipboard.readText();
  try {
    await clipboard.writeText('');
    const selected = await copy();
    if (selected.length > 0) {
      return selected;
    }
    await run('selectAll');
    const all = await copy();
    await run('clearSelection');
    return all.slice(-LINES);
  } finally {
    await clipboard.writeText(before);
  }
}
