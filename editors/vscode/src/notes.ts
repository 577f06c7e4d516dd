import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import type { Notes as Stored } from './protocol';
import { literal } from './text';

const URI = vscode.Uri.parse('belay-notes:/Notes.md');

/** The notes, as a list and as one Markdown file that can be saved. */
export class Notes implements vscode.FileSystemProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  /** The Markdown as the editor last read it. Saving sends how it has changed since. */
  private read = '';
  private mtime = Date.now();
  private readonly registration: vscode.Disposable;

  constructor(private readonly conversation: Conversation) {
    this.registration = vscode.workspace.registerFileSystemProvider(URI.scheme, this, { isCaseSensitive: true });
  }

  async pick(): Promise<void> {
    const { notes } = await this.conversation.server.request<Stored>('belay/notes');
    const choice = await vscode.window.showQuickPick(
      [
        { label: '$(edit) Edit the notes as Markdown', note: undefined },
        ...notes.map((note) => ({
          label: literal(note.content),
          description: note.pending ? `${note.scope}, pending` : note.scope,
          note,
        })),
      ],
      { title: 'What Belay remembers' },
    );
    const note = choice?.note;
    const verb = note
      ? await vscode.window.showQuickPick([note.pending ? 'Keep' : 'Edit', 'Delete'], { title: note.content })
      : choice && 'Edit';
    if (verb === 'Edit') {
      this.touch();
      await vscode.window.showTextDocument(URI);
    } else if (verb && note) {
      await this.conversation.server.request(verb === 'Keep' ? 'belay/keepNote' : 'belay/deleteNote', { id: note.id });
      this.touch();
    }
  }

  stat(): vscode.FileStat {
    return { type: vscode.FileType.File, ctime: 0, mtime: this.mtime, size: 1 };
  }

  async readFile(): Promise<Uint8Array> {
    const { markdown } = await this.conversation.server.request<Stored>('belay/notes');
    if (!vscode.workspace.textDocuments.some(({ uri, isDirty }) => uri.scheme === URI.scheme && isDirty)) {
      this.read = markdown;
    }
    return Buffer.from(markdown);
  }

  async writeFile(_: vscode.Uri, content: Uint8Array): Promise<void> {
    const after = Buffer.from(content).toString();
    await this.conversation.server.request('belay/editNotes', { before: this.read, after });
    this.read = after;
    setTimeout(() => this.touch(), 100); // new notes now have ids
  }

  watch = () => new vscode.Disposable(() => undefined);
  readDirectory = () => [];
  createDirectory = refuse;
  delete = refuse;
  rename = refuse;

  dispose(): void {
    vscode.Disposable.from(this.changed, this.registration).dispose();
  }

  private touch(): void {
    this.mtime = Date.now();
    this.changed.fire([{ type: vscode.FileChangeType.Changed, uri: URI }]);
  }
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions(URI);
}
