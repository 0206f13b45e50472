import { matchesGlob } from 'node:path';
import { expect, it } from 'vitest';
import {
  listedKeyLine,
  rowLine,
  tombstoneLine,
} from '../../../core/pipeline/1-read/stage/lines.js';
import { layout } from '../../../core/storage/layout.js';
import { auditFile } from '../../../core/storage/reports/deleted-rows.js';
import { originMembers, STAGED_COLUMNS } from '../../../core/storage/staged-line.js';
import { SPELLINGS } from '../../../core/warehouse/sql/dialect.js';
import { renderSql } from '../../../core/warehouse/sql/render.js';

const NAMES = Object.keys(STAGED_COLUMNS);

function sqlOf(dialect: 'duckdb' | 'athena', name: string): string {
  const target = { dialect, tablesDatabase: 'tables', viewsDatabase: 'views' };
  return renderSql(target, name, { view: 'jobs', batch: 'b1', folder: "'here'" });
}

it('writes the declared members of a staged line, and no other', () => {
  const origin = originMembers(1, { runId: 'run', atMs: 0 });
  const row = { key: '["1"]', hash: 'ab', json: Buffer.from('"1"') } as Parameters<
    typeof rowLine
  >[0];
  const membersOf = (line: string) => Object.keys(JSON.parse(line));
  expect(membersOf(rowLine(row, 0, origin)).sort()).toEqual(NAMES.toSorted());
  for (const line of [tombstoneLine('["1"]', origin), listedKeyLine(['1'])])
    expect(NAMES).toEqual(expect.arrayContaining(membersOf(line)));
});

it('reads those members on both engines', () => {
  const typed = Object.entries(STAGED_COLUMNS).map(
    ([name, type]) => `${name}: '${SPELLINGS.duckdb.ddlType(type)}'`,
  );
  const columns = /columns = \{([^}]*)\}/.exec(sqlOf('duckdb', 'staged-batch'))?.[1];
  expect(columns?.trim().split(/,\s+/)).toEqual(typed);
  expect(sqlOf('athena', 'staged-batch')).toContain(`SELECT ${NAMES.join(', ')} FROM`);
});

it.each([
  ['staged-batch', `${layout.batch('jobs', 'b1')}0001.json`],
  ['state-lines', layout.entityState('jobs')],
  ['run-lines', layout.runs('jobs', '2026-01-01')],
  ['audit-lines', auditFile('jobs', 'read', 1)],
])('looks in %s.sql where the layout puts %s', (name, key) => {
  const glob = /\|\| '\/([^']+)'/.exec(sqlOf('duckdb', name))?.[1] ?? '';
  expect(matchesGlob(key, glob)).toBe(true);
});
