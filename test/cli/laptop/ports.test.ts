import { mkdir, readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { folderObjects, folderState } from '../../../cli/laptop/folder-store.js';
import { FolderBusy } from '../../../cli/laptop/lock.js';
import { openLaptop } from '../../../cli/laptop/open-laptop.js';
import { scratchFolder } from '../support.js';

describe('objects in a folder', () => {
  it('let exactly one of several writers put an absent key', async () => {
    const folder = await scratchFolder();
    const objects = folderObjects(folder);
    const wins = await Promise.all(
      [0, 1, 2, 3].map((writer) => objects.putIfAbsent('raw/a/page', Buffer.of(writer))),
    );
    expect(wins.filter(Boolean)).toHaveLength(1);
    expect(await objects.get('raw/a/page')).toEqual(Buffer.of(wins.indexOf(true)));
    expect(await readdir(join(folder, 'tmp'))).toEqual([]);
  });

  it('discard one staged batch and nothing beside it', async () => {
    const objects = folderObjects(await scratchFolder());
    await objects.put('staged/batch=1/a', Buffer.of(1));
    await objects.put('staged/batch=10/a', Buffer.of(10));
    await objects.discardStaged('staged/batch=1/');
    expect(await objects.get('staged/batch=1/a')).toBeUndefined();
    expect(await objects.get('staged/batch=10/a')).toEqual(Buffer.of(10));
  });

  it('refuse a key that leaves the folder', async () => {
    const objects = folderObjects(join(await scratchFolder(), 'data'));
    await expect(objects.put('../outside', Buffer.of(1))).rejects.toThrow('points outside');
    await expect(objects.discardStaged('')).rejects.toThrow('points outside');
  });
});

describe('state in a folder', () => {
  it('lets exactly one of several writers swap a version', async () => {
    const folder = await scratchFolder();
    const first = await folderState(folder).write('state/a.json', 'first', undefined);
    const versions = await Promise.all(
      ['x', 'y', 'z'].map((text) => folderState(folder).write('state/a.json', text, first)),
    );
    expect(versions).toEqual([expect.any(String), undefined, undefined]);
    expect(await folderState(folder).write('state/a.json', 'late', undefined)).toBeUndefined();
    expect(await folderState(folder).read('state/a.json')).toEqual({
      text: 'x',
      version: versions[0],
    });
  });
});

describe('the laptop home', () => {
  it('has one holder at a time, also within a process', async () => {
    const folder = await scratchFolder();
    const first = await openLaptop({ folder, env: {} });
    await expect(openLaptop({ folder: `${folder}/.`, env: {} })).rejects.toThrow(FolderBusy);
    await first.close();
    await (await openLaptop({ folder, env: {} })).close();
  });

  it('clears what a killed run left, and keeps itself out of git', async () => {
    const folder = await scratchFolder();
    await mkdir(join(folder, 'tmp'));
    await writeFile(join(folder, 'tmp', 'half-written'), 'x');
    await (await openLaptop({ folder, env: {} })).close();
    expect(await readdir(join(folder, 'tmp'))).toEqual([]);
    expect(await readFile(join(folder, '.gitignore'), 'utf8')).toBe('*\n');
  });

  it('takes credentials from the environment, and keeps tokens for the owner alone', async () => {
    const folder = await scratchFolder();
    const { ports, close } = await openLaptop({ folder, env: { TRUECOPY_CLIENT_ID: 'id \r' } });
    const { credentials } = ports.source;
    expect(await credentials.get('clientId')).toBe('id ');
    await expect(credentials.get('apiKey')).rejects.toThrow('needs TRUECOPY_API_KEY');
    expect(await credentials.tokens.load()).toBeUndefined();
    await credentials.tokens.save('rotated');
    expect(await credentials.tokens.load()).toBe('rotated');
    expect((await stat(join(folder, 'tokens'))).mode & 0o777).toBe(0o600);
    await close();
  });
});
