import { gunzipSync } from 'node:zlib';
import { TruecopyError } from '../../base/errors.js';
import { typedCredentialFaults } from '../../settings/credential-faults.js';
import { findCredential, type Variables } from '../../settings/credential-variables.js';
import type { Settings } from '../../settings/settings.js';
import { Secrets } from '../../source/http/secrets.js';
import { textOf } from '../../storage/documents.js';
import type { Manifest } from '../../storage/raw/manifest.js';

const OF_FORMAT_1 = '{"format":1,';
const SECRET = ['clientSecret', 'password', 'token', 'apiKey', 'refreshToken'] as const;

/**
 * Format 1 stored a credential that was typed into the settings, or that the source echoed, and a
 * sealed file cannot be cleaned. The function throws for a file of raw that holds one.
 */
export function credentialGuard({ name, source }: Settings, env: Variables) {
  const secrets = new Secrets();
  for (const credential of SECRET) {
    const { value } = findCredential(credential, name, env);
    if (value) secrets.remember(value);
  }
  const apiKey = 'apiKey' in source.auth ? source.auth.apiKey : undefined;
  const option = apiKey && 'query' in apiKey ? `${encodeURIComponent(apiKey.query)}=` : undefined;
  // The key's option shows an echo where its value is not at hand, as on AWS.
  const echoesOption = (text: string) =>
    !!option &&
    ['?', '&'].some((lead) =>
      text
        .split(lead + option)
        .slice(1)
        .some((rest) => !rest.startsWith('REDACTED')),
    );

  return (key: string, content: Uint8Array): void => {
    const body = key.endsWith('.gz') ? gunzipSync(content) : content;
    if (!textOf(body.subarray(0, OF_FORMAT_1.length)).startsWith(OF_FORMAT_1)) return;
    const scrubbed = secrets.scrub({ status: 200, headers: {}, body }).body;
    const isTyped = key.endsWith('/manifest.json') && hasTypedCredential(JSON.parse(textOf(body)));
    if (!isTyped && Buffer.compare(scrubbed, body) === 0 && !echoesOption(textOf(body))) return;
    throw new TruecopyError(
      'run-failed',
      `No pack was written, since the proof needs ${key}, which holds a credential. An earlier release stored it there. Change that credential at the source.`,
    );
  };
}

function hasTypedCredential({ settings: { source, entity } }: Manifest): boolean {
  return typedCredentialFaults({ source, entities: { [entity.name]: entity } }).length > 0;
}
