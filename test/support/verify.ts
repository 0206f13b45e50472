import { type VerifyOptions, verify } from '../../cli/operations/verify.js';
import type { Ports } from '../../core/base/ports.js';
import type { Role } from '../../core/base/task.js';
import type { Verification } from '../../core/storage/verify/result.js';
import type { VerifyTask } from '../../core/storage/verify/task.js';
import { invokeVerification } from '../../core/verify/invoke.js';
import { tokenFor } from '../../core/warehouse/sql/render.js';
import type { DrivenHome } from './driven-home.js';
import type { Home } from './home.js';

interface Driving {
  /** Runs between two turns, while the home is free. `next` is the role that comes next. */
  between?: (next: Role) => unknown;
  wrap?: (ports: Ports) => Ports;
  mustYield?: () => boolean;
}

const siteOf = (home: Home) => (home as DrivenHome).site;

/** Verifies as AWS does: each turn has the source or the engine, and all else passes through storage. */
export async function verifyAll(home: Home, options: VerifyOptions = {}, driving: Driving = {}) {
  const { between, wrap = (ports) => ports, mustYield } = driving;
  const drive = async (task: VerifyTask): Promise<Verification> => {
    for (let role: Role = 'source'; ; ) {
      const lacking: Role = role === 'source' ? 'engine' : 'source';
      const handoff = await siteOf(home).withPorts((ports) =>
        invokeVerification(
          task,
          home.settings,
          { ...wrap(ports), [lacking]: undefined },
          {
            deadlineMs: Infinity,
            mustYield,
          },
        ),
      );
      if (handoff.next === 'done') return handoff.result;
      role = handoff.next;
      home.clock.advance(handoff.waitSeconds * 1000);
      await between?.(role);
    }
  };
  const report = await verify(
    home.settings,
    {
      async verify(prepare) {
        const results = [];
        for (const task of await siteOf(home).withPorts(prepare)) results.push(await drive(task));
        return results;
      },
    },
    options,
  );
  return report.entities;
}

export async function verifyOne(...args: Parameters<typeof verifyAll>): Promise<Verification> {
  return (await verifyAll(...args))[0];
}

/** Changes the copy behind the pipeline's back. `$table` stands for the table behind `view`. */
export function tamper(home: Home, view: string, ...statements: string[]): Promise<void> {
  return siteOf(home).withPorts(async ({ engine }) => {
    for (const statement of statements) {
      const sql = statement
        .replaceAll('$table', `"${engine?.tablesDatabase}"."${view}__1"`)
        .replaceAll('$view', `"${engine?.viewsDatabase}"."${view}"`);
      await engine?.execute({ sql, token: tokenFor(`${Math.random()}`) });
    }
  });
}

/** Each difference as `kind key: columns`. */
export function found({ differences }: Verification): string[] {
  return differences.map(({ kind, key, cells }) => {
    const columns = cells ? `: ${cells.map(({ column }) => column)}` : '';
    return `${kind} ${Object.values(key).join('/')}${columns}`;
  });
}
