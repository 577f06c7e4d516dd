import * as vscode from 'vscode';

/** Where the model is, as the user has set it up. */
export interface Stored {
  variable: string;
  key: string;
  /** The endpoint that it was given for, or empty for a provider's own. */
  baseUrl: string;
  /** The name of a cloud, and the variables that say where the account is in it. */
  cloud?: string;
  account?: Record<string, string>;
}

export const PROVIDERS = {
  Anthropic: 'ANTHROPIC_API_KEY',
  OpenAI: 'OPENAI_API_KEY',
  'Google Gemini': 'GEMINI_API_KEY',
  OpenRouter: 'OPENROUTER_API_KEY',
  DeepSeek: 'DEEPSEEK_API_KEY',
  Mistral: 'MISTRAL_API_KEY',
  Groq: 'GROQ_API_KEY',
  xAI: 'XAI_API_KEY',
};

/** Returns Belay's name for the provider whose key goes in a variable, if it is one of those above. */
export function providerOf(variable: string): string | undefined {
  return Object.values(PROVIDERS).includes(variable) ? variable.replace('_API_KEY', '').toLowerCase() : undefined;
}

export const ENDPOINT_KEY = 'BELAY_EDITOR_API_KEY';

/** The model's key, which lives in SecretStorage and reaches the server in its environment. */
export class Keys {
  /** The variable that took the stored key to the server. */
  private variable?: string;

  constructor(private readonly secrets: vscode.SecretStorage) {}

  async read(): Promise<Stored | undefined> {
    const json = await this.secrets.get('key');
    return json ? (JSON.parse(json) as Stored) : undefined;
  }

  async store(stored: Stored): Promise<void> {
    await this.secrets.store('key', JSON.stringify(stored));
  }

  async environment(): Promise<Record<string, string>> {
    const stored = await this.read();
    const config = vscode.workspace.getConfiguration('belay');
    const baseUrl = config.get<string>('baseUrl', '');
    this.variable = stored?.key && stored.baseUrl === baseUrl ? stored.variable : undefined;
    if (stored?.baseUrl !== baseUrl) {
      return {};
    }
    // What the editor inherited must not send this key to another endpoint, nor choose the provider if no setting does.
    const choosers = [...Object.values(PROVIDERS), 'BELAY_API_KEY', 'BELAY_API_KEY_ENV'];
    const provider = config.get<string>('provider');
    const namesAnother = provider && provider !== providerOf(stored.variable) && !baseUrl;
    const inherited = [
      'OPENAI_BASE_URL',
      'ANTHROPIC_BASE_URL',
      'BELAY_PROVIDER',
      'BELAY_MODEL',
      ...(namesAnother ? [] : choosers),
    ];
    const blanks = Object.fromEntries(inherited.map((variable) => [variable, '']));
    // BELAY_API_KEY would go to any server that /model switches to.
    const key: Record<string, string> = baseUrl
      ? { BELAY_API_KEY_ENV: ENDPOINT_KEY, [ENDPOINT_KEY]: stored.key }
      : { [stored.variable]: stored.key };
    return { ...blanks, BELAY_BASE_URL: baseUrl, ...stored.account, ...(stored.key && key) };
  }

  /** The server's advice about a key names variables, which a user of the editor need never set. */
  reword(advice: string): string {
    return advice
      .replace(/(?<=no key was sent), so .*/, '')
      .replace(/the key in (\w+)/, (whole, variable) =>
        variable === this.variable ? 'the key that you entered' : whole,
      );
  }

  async forget(): Promise<void> {
    await this.secrets.delete('key');
  }
}
