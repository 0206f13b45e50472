import { expect, it } from 'vitest';
import { textOf } from '../docs/examples.js';

const CLIENT = /@aws-sdk\/client-[\w-]+$/;

const { dependencies, devDependencies } = JSON.parse(textOf('package.json'));
const locked = Object.entries<any>(JSON.parse(textOf('package-lock.json')).packages);

// The clients share their inner packages, and AWS tests them together only within one release.
it('pins every client of the AWS SDK to one version', () => {
  const clients = [
    ...Object.entries({ ...dependencies, ...devDependencies }),
    ...locked.map(([path, { version }]) => [path, version]),
  ].filter(([name]) => CLIENT.test(name));
  const versionOfS3 = dependencies['@aws-sdk/client-s3'];
  expect(versionOfS3).toMatch(/^\d+\.\d+\.\d+$/);
  expect(clients.filter(([, version]) => version !== versionOfS3)).toEqual([]);
});

it('locks no package to the address of a registry', () => {
  const howToMend = 'Run `npm install --package-lock-only --omit-lockfile-registry-resolved`';
  const withAddress = locked.filter(([, { resolved }]) => resolved).map(([path]) => path);
  expect(withAddress, howToMend).toEqual([]);
});
