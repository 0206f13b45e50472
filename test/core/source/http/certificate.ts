import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';

const hex = (text: string) => Buffer.from(text, 'hex');

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const size = content.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const ECDSA_SHA256 = sequence(hex('06082a8648ce3d040302'));
const COMMON_NAME = hex('0603550403');
const VERSION_3 = hex('a003020102');
const LOOPBACK_ALT_NAME = sequence(hex('0603551d11'), der(4, sequence(hex('87047f000001'))));

/** A new self-signed certificate for 127.0.0.1. Node can read certificates but not make them. */
export function loopbackCertificate() {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const name = sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from('Test CA')))));
  const signed = sequence(
    VERSION_3,
    der(2, hex('01')),
    ECDSA_SHA256,
    name,
    sequence(der(0x17, Buffer.from('200101000000Z')), der(0x18, Buffer.from('99991231235959Z'))),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(LOOPBACK_ALT_NAME)),
  );
  const signature = der(3, hex('00'), sign('sha256', signed, privateKey));
  return {
    cert: new X509Certificate(sequence(signed, ECDSA_SHA256, signature)).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }) as string,
  };
}
