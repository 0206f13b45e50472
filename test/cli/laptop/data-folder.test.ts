import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { openCopy } from '../../../cli/library.js';
import { scratchFolder, truecopy } from '../support.js';
import { copyAt, countOf, ordersServer, pathsIn } from './project.js';

async function twoSources() {
  const folder = await scratchFolder();
  const [three, five] = await Promise.all([ordersServer(3), ordersServer(5)]);
  const at = (...path: string[]) => join(folder, ...path);
  const dataFolders = () => fs.readdirSync(folder).filter((name) => name.startsWith('.'));
  /** As release 0.1.0 left it, or as it is where only raw was restored. */
  const unmark = () => fs.rmSync(at('.truecopy', 'owner.json'));
  return { folder, at, three, five, dataFolders, unmark, a: at('a.yaml'), b: at('b.yaml') };
}

describe('two sources in one folder', () => {
  it('get a copy each, also when they start at once', async () => {
    const { a, b, three, five, dataFolders } = await twoSources();
    const copies = [await copyAt(a, 'erp', three), await copyAt(b, 'crm', five)];
    const runs = await Promise.all(copies.map((copy) => copy.sync()));
    expect(runs.map(({ verdict }) => verdict)).toEqual(['ok', 'ok']);
    expect([await countOf(a), await countOf(b)]).toEqual([3, 5]);
    expect(dataFolders()).toEqual(['.truecopy', expect.stringMatching(/^.truecopy-(erp|crm)$/)]);
  });

  it('leave a folder with no mark to the one that made it, whichever asks first', async () => {
    const { a, b, at, three, five, unmark } = await twoSources();
    const other = await copyAt(b, 'crm', five);
    await (await copyAt(a, 'erp', three)).sync();
    unmark();
    fs.appendFileSync(a, 'slip: 1\n');
    await expect(countOf(b)).rejects.toThrow('has no copy');
    await other.sync();
    await copyAt(a, 'erp', three);
    expect([await countOf(a), await countOf(b)]).toEqual([3, 5]);
    expect(fs.existsSync(at('.truecopy-crm', 'copy.duckdb'))).toBe(true);
  });

  it('are told apart by a filter, and else ask whose the folder is', async () => {
    const { a, b, at, five, unmark } = await twoSources();
    await copyAt(b, 'crm', five, { entities: { Orders: { filter: 'Id gt 3' } } });
    await (await copyAt(a, 'erp', five)).sync();
    unmark();
    expect(await countOf(a)).toBe(5);
    await expect(countOf(b)).rejects.toThrow('has no copy');
    await copyAt(b, 'crm', five);
    await expect(countOf(a)).rejects.toThrow(/owner\.json: {"name": "erp"} for .*a\.yaml, or/);
    fs.writeFileSync(at('.truecopy', 'owner.json'), '{"name": "erp"}');
    expect(await countOf(a)).toBe(5);
  });

  it('cannot have one name', async () => {
    const { a, b, three, five, unmark } = await twoSources();
    await (await copyAt(a, 'erp', three)).sync();
    const namesake = await copyAt(b, 'erp', five);
    await expect(namesake.sync()).rejects.toThrow('`name: erp-2`');
    unmark();
    await expect(namesake.sync()).rejects.toThrow('`name: erp-2`');
    expect(await countOf(a)).toBe(3);
  });

  it('cannot have one name and address with no entity in common', async () => {
    const { a, b, three } = await twoSources();
    await (await copyAt(a, 'erp', three)).sync();
    fs.writeFileSync(b, fs.readFileSync(a, 'utf8').replace('Orders', 'Items'));
    await expect((await openCopy({ config: b })).sync()).rejects.toThrow('`name: erp-2`');
    expect(await countOf(a)).toBe(3);
  });

  it('get different names from init', async () => {
    const { folder, at, three, five } = await twoSources();
    await truecopy(folder, ['init', three.url]);
    await truecopy(folder, ['init', five.url, '--out', 'crm.yaml']);
    const copies = ['truecopy.yaml', 'crm.yaml'].map((file) => openCopy({ config: at(file) }));
    expect((await Promise.all(copies)).map(({ settings }) => settings.name)).toEqual([
      'erp',
      'crm',
    ]);
  });
});

describe('one source', () => {
  it('keeps its folder through a new name, a new file name and a new address', async () => {
    const { a, b, three, dataFolders } = await twoSources();
    await (await copyAt(a, 'erp', three)).sync();
    const renamed = await copyAt(a, 'sap', three);
    expect(await countOf(a)).toBe(3);
    await renamed.sync();
    fs.rmSync(a);
    expect((await (await copyAt(b, 'sap', await ordersServer(3))).sync()).verdict).toBe('ok');
    expect(dataFolders()).toEqual(['.truecopy']);
  });

  it('does not lose its copy to another that takes its file', async () => {
    const { a, b, three, five } = await twoSources();
    await (await copyAt(a, 'erp', three)).sync();
    await (await copyAt(a, 'crm', five)).sync();
    await copyAt(b, 'erp', three);
    expect([await countOf(a), await countOf(b)]).toEqual([5, 3]);
  });

  it('does not lose it to a changed duplicate of its settings', async () => {
    const { a, b, three } = await twoSources();
    await (await copyAt(a, 'erp', three)).sync();
    fs.copyFileSync(a, b);
    await copyAt(a, 'trial', three);
    await expect(countOf(a)).rejects.toThrow('has no copy');
    expect(await countOf(b)).toBe(3);
  });
});

describe('a folder with no copy', () => {
  it('says so to each command that reads one, names --aws, and stays as it is', async () => {
    const { folder, at, three } = await twoSources();
    const Orders = { periods: { date: 'Modified', amounts: 'Amount' } };
    await copyAt(at('truecopy.yaml'), 'erp', three, { entities: { Orders } });
    for (const command of [
      'approve Orders --yes',
      'dead-letters',
      'report',
      'rebuild',
      'verify',
      'close 2026-01 --force',
      'query from/**/orders',
      'query from/**/orders --as-of 2026-01-01',
    ]) {
      const stderr = expect.stringMatching(/has no copy.*--aws/);
      expect(await truecopy(folder, command.split(' ')), command).toEqual({
        code: 1,
        stdout: '',
        stderr,
      });
    }
    const stdout = expect.stringMatching(/has no copy.*--aws/);
    expect(await truecopy(folder, ['status'])).toMatchObject({ code: 3, stdout });
    expect((await truecopy(folder, ['doctor'])).stdout).toContain('Orders');
    expect(fs.readdirSync(folder)).toEqual(['truecopy.yaml']);

    fs.writeFileSync(at('orders.csv'), 'Id,Quantity\n1,3\n2,6\n3,9\n');
    expect((await truecopy(folder, ['verify', '--against', 'orders.csv'])).stdout).not.toBe('');
    expect((await truecopy(folder, ['approve', 'Orders'])).stderr).toContain('has no copy');
  });
});

describe('what holds data', () => {
  it("is its owner's alone, also where it was there already", async () => {
    const { folder, at, three } = await twoSources();
    const copy = await copyAt(at('truecopy.yaml'), 'erp', three);
    const data = () => [at('.truecopy'), ...pathsIn(at('.truecopy'))];
    const shared = (paths: string[]) =>
      paths.filter((path) => !path.endsWith('link') && fs.statSync(path).mode & 0o077);
    fs.mkdirSync(at('.truecopy'), { mode: 0o755 });
    await copy.sync();
    await copy.verify();
    expect(shared(data())).toEqual([]);

    for (const path of data()) fs.chmodSync(path, 0o755);
    fs.chmodSync(at('truecopy.yaml'), 0o644);
    fs.symlinkSync(at('truecopy.yaml'), at('.truecopy', 'link'));
    fs.writeFileSync(at('old.html'), '', { mode: 0o644 });
    await truecopy(folder, ['report']);
    await truecopy(folder, ['report', '--out', 'old.html']);
    expect(shared([...data(), at('truecopy-report.html'), at('old.html')])).toEqual([]);
    expect(shared([at('truecopy.yaml')])).toHaveLength(1);
  });
});

describe("the folder's path", () => {
  it('may hold what a pattern or SQL would take for its own', async () => {
    const { at, three, five } = await twoSources();
    const configs = [`a* [b] {c,d} 'e' "f" g=1 #%20`, `aa b {c,d} 'e' "f" g=1 #%20`].map((name) => {
      fs.mkdirSync(at(name));
      return at(name, 'truecopy.yaml');
    });
    await (await copyAt(configs[1], 'erp', five)).sync();
    const copy = await copyAt(configs[0], 'erp', three, {
      entities: { Orders: { history: true } },
    });
    expect((await copy.sync()).verdict).toBe('ok');
    expect((await copy.verify()).verdict).toBe('exact');
    expect((await copy.query('SELECT live_rows FROM _runs')).rows).toEqual([['3']]);
    const args = ['query', 'select count(*) n from orders', '-f', 'csv', '--as-of', '2999-01-01'];
    expect((await truecopy('.', [...args, '-c', configs[0]])).stdout).toBe('n\n3\n');
  });

  it.each(['?', '\\'])(
    'is named as the cause where it holds %s, also behind a link',
    async (mark) => {
      const { at, three } = await twoSources();
      fs.mkdirSync(at(`a${mark}b`));
      fs.symlinkSync(at(`a${mark}b`), at('link'));
      for (const name of [`a${mark}b`, 'link']) {
        const run = await (await copyAt(at(name, 'truecopy.yaml'), 'erp', three)).sync();
        expect(run.entities[0].problems[0].message).toContain(`holds a "${mark}"`);
      }
      expect(fs.readdirSync(at('link'))).toEqual(['truecopy.yaml']);
    },
  );
});
