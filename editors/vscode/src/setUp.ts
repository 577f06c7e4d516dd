// The dialog that asks where the model is.
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { Conversation } from './conversation';
import { ENDPOINT_KEY, providerOf, PROVIDERS, type Keys, type Stored } from './keys';
import { pickModel } from './pickers';

interface Host extends vscode.QuickPickItem {
  /** The variable that takes its key, if it has one. */
  variable: string;
  /** What happens with no key, if none is needed. */
  withoutKey?: string;
  cloud?: string;
  /** The prompts for the variables that say where the user's account is. */
  account?: Record<string, string>;
}

const HOSTS: Host[] = [
  { label: 'A server on this machine', description: 'Ollama, llama.cpp or LM Studio', variable: '' },
  ...Object.entries(PROVIDERS).map(([label, variable]) => ({ label, variable })),
  {
    label: 'Azure',
    cloud: 'azure',
    variable: 'AZURE_OPENAI_API_KEY',
    withoutKey: 'to sign in with az',
    account: { AZURE_OPENAI_ENDPOINT: 'The endpoint, such as https://NAME.openai.azure.com' },
  },
  {
    label: 'Amazon Bedrock',
    cloud: 'bedrock',
    variable: 'AWS_BEARER_TOKEN_BEDROCK',
    withoutKey: 'to use your AWS credentials',
    account: { AWS_REGION: 'The region, such as us-east-1' },
  },
  {
    label: 'Google Vertex AI',
    cloud: 'vertex',
    variable: '',
    account: {
      ANTHROPIC_VERTEX_PROJECT_ID: "The project's id. Belay signs in with gcloud",
      CLOUD_ML_REGION: 'The location, such as global or europe-west1',
    },
  },
  {
    label: 'Another endpoint',
    description: "Any that speaks OpenAI's or Anthropic's protocol",
    variable: ENDPOINT_KEY,
    withoutKey: 'if it needs none',
  },
];

/** Asks where the model is, for its key and for its name. It reports whether anything was set up. */
export async function setUp(keys: Keys, conversation: Conversation): Promise<boolean> {
  const config = vscode.workspace.getConfiguration('belay');
  const before = await keys.read();
  const place = await askPlace(before, config.get('baseUrl', ''));
  if (!place) {
    return false;
  }
  const { host, baseUrl, account } = place;
  const { variable, cloud } = host;
  const same = baseUrl
    ? baseUrl === config.get('baseUrl')
    : isStored(host, before) && !config.get('baseUrl') && isDeepStrictEqual(account, before?.account ?? {});
  const storedKey = same && before?.baseUrl === baseUrl ? before.key : '';
  const empty = storedKey ? 'to keep the stored one' : host.withoutKey;
  const prompt = `Your key, which is kept in SecretStorage.${empty ? ` Leave it empty ${empty}.` : ''}`;
  const key = variable && (await ask({ prompt, password: true }));
  if (key === undefined) {
    return false;
  }

  // A choice with no key is stored too, or a provider's key in the environment would win over a local server.
  await keys.store({ variable, key: key || storedKey, baseUrl, cloud, account });
  if (!same || conversation.choices.mayHaveLeftServer) {
    conversation.choices.forgetModel();
  }
  // With no provider named, a key from `belay login` for another one could win.
  const provider = cloud ?? providerOf(variable);
  if (!same || config.get('provider') !== (provider ?? '')) {
    for (const name of ['model', 'api']) {
      await config.update(name, undefined, true); // They were about another server.
    }
    await config.update('provider', provider, true);
    await config.update('baseUrl', baseUrl || undefined, true);
  }
  await conversation.server.restart();
  await pickModel(conversation, { settingUp: true });
  return true;
}

function isStored({ variable, cloud }: Host, stored?: Stored): boolean {
  return variable === stored?.variable && cloud === stored.cloud;
}

/** Asks for the host and its address, offering the last answers first. */
async function askPlace(
  before: Stored | undefined,
  lastUrl: string,
): Promise<{ host: Host; baseUrl: string; account: Record<string, string> } | undefined> {
  const current = HOSTS.find((host) => (lastUrl ? host.variable === ENDPOINT_KEY : isStored(host, before)));
  const host = await vscode.window.showQuickPick(
    current ? [{ ...current, description: 'current' }, ...HOSTS.filter((host) => host !== current)] : HOSTS,
    { title: 'Where is your model?', ignoreFocusOut: true },
  );
  if (!host) {
    return undefined;
  }
  const account: Record<string, string> = {};
  for (const [variable, prompt] of Object.entries(host.account ?? {})) {
    const value = await ask({ prompt, value: before?.account?.[variable], validateInput: required });
    if (value === undefined) {
      return undefined;
    }
    account[variable] = value;
  }
  if (host.variable !== ENDPOINT_KEY) {
    return { host, baseUrl: '', account };
  }
  const baseUrl = await ask({
    prompt: "The endpoint. For Anthropic's protocol, end it in /v1/messages",
    placeHolder: 'http://127.0.0.1:8000/v1',
    value: lastUrl,
    validateInput: required,
  });
  return baseUrl === undefined ? undefined : { host, baseUrl, account };
}

function required(value: string): string | undefined {
  return value.trim() ? undefined : 'This cannot be empty.';
}

async function ask(options: vscode.InputBoxOptions): Promise<string | undefined> {
  return (await vscode.window.showInputBox({ ...options, ignoreFocusOut: true }))?.trim();
}
