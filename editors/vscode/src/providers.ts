import * as vscode from 'vscode';

/** Asks all the extensions that provide one kind of knowledge about code. */
export async function provide<T>(
  kind: 'Definition' | 'Reference' | 'DocumentSymbol' | 'WorkspaceSymbol' | 'Hover',
  ...args: unknown[]
): Promise<T[]> {
  return (await vscode.commands.executeCommand<T[] | undefined>(`vscode.execute${kind}Provider`, ...args)) ?? [];
}
