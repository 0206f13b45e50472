import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { SettingsError } from '../../core/base/errors.js';
import { sha256Of } from '../../core/storage/documents.js';
import { errorCode } from '../base/file-errors.js';

export const PASSPHRASE_VARIABLE = 'TRUECOPY_SIGNING_PASSPHRASE';

const MAX_KEY_BYTES = 64 * 1024;
const MIN_RSA_BITS = 2048;
const KINDS = ['ed25519', 'ec', 'rsa'];

/** Ed25519 hashes the message by itself. */
const digestOf = ({ asymmetricKeyType }: KeyObject) =>
  asymmetricKeyType === 'ed25519' ? null : 'sha256';

export const signatureOf = (text: string, key: KeyObject) =>
  sign(digestOf(key), Buffer.from(text), key);

export const isSignedBy = (text: Uint8Array, signature: Uint8Array, key: KeyObject) =>
  KINDS.includes(key.asymmetricKeyType ?? '') && verify(digestOf(key), text, key, signature);

const publicPartOf = (key: KeyObject) => (key.type === 'public' ? key : createPublicKey(key));

export const publicPemOf = (key: KeyObject) =>
  String(publicPartOf(key).export({ type: 'spki', format: 'pem' }));

export const keyFingerprintOf = (key: KeyObject) =>
  sha256Of(publicPartOf(key).export({ type: 'spki', format: 'der' }));

async function keyText(file: string, flag: string): Promise<string> {
  try {
    return (await stat(file)).size > MAX_KEY_BYTES ? '' : await readFile(file, 'utf8');
  } catch (cause) {
    // What was typed may be the key itself.
    const shown = file.includes('KEY-----')
      ? 'it takes the name of a file'
      : `${file} cannot be read (${errorCode(cause)})`;
    throw new SettingsError(`${flag}: ${shown}.`);
  }
}

export async function readPrivateKey(file: string, passphrase?: string): Promise<KeyObject> {
  const text = await keyText(file, '--sign');
  const fault = (cause: string) => new SettingsError(`--sign: ${file} ${cause}`);
  const hint = 'To make one, run `openssl genpkey -algorithm ed25519 -out finance.key`.';
  let key: KeyObject;
  try {
    // With none at all, OpenSSL may ask for one on the terminal.
    key = createPrivateKey({ key: text, passphrase: passphrase ?? '' });
  } catch {
    if (!text.includes('ENCRYPTED'))
      throw fault(`is not a private key in PEM, as OpenSSL writes one. ${hint}`);
    throw fault(
      passphrase
        ? `does not open with the passphrase in ${PASSPHRASE_VARIABLE}.`
        : `is encrypted. Set ${PASSPHRASE_VARIABLE} to its passphrase.`,
    );
  }
  const bits = key.asymmetricKeyDetails?.modulusLength ?? MIN_RSA_BITS;
  if (KINDS.includes(key.asymmetricKeyType ?? '') && bits >= MIN_RSA_BITS) return key;
  throw fault(
    `must be an Ed25519 key, an ECDSA key, or an RSA key of ${MIN_RSA_BITS} bits or more. ${hint}`,
  );
}

export async function readPublicKey(file: string): Promise<KeyObject> {
  const text = await keyText(file, '--key');
  try {
    return createPublicKey({ key: text, passphrase: '' } as Parameters<typeof createPublicKey>[0]);
  } catch {
    throw new SettingsError(`--key: ${file} is not a public key or a certificate in PEM.`);
  }
}
