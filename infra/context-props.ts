import type { Node } from 'constructs';
import { SettingsError } from '../core/base/errors.js';
import { didYouMean } from '../core/settings/nearest.js';
import type { RawLock } from '../lambdas/contract/raw-lock.js';
import type { TruecopyProps } from './stacks.js';

/** What the bundled app takes by `-c`, or from the `context` of cdk.json. */
export function readContext(node: Node) {
  const known = new Set<string>();
  const text = (name: string): string | undefined => {
    known.add(name);
    return node.tryGetContext(name)?.toString();
  };
  // `-c name=false` arrives as text, and a slip must not pass for a yes.
  const isOn = (name: string) => {
    const value = text(name) ?? 'false';
    if (value === 'true' || value === 'false') return value === 'true';
    throw new SettingsError(`Write -c ${name}=true or -c ${name}=false, not ${value}.`);
  };
  const number = (name: string, example: number) => {
    const value = text(name);
    if (value === undefined) return undefined;
    if (/^\d+(\.\d+)?$/.test(value)) return Number(value);
    throw new SettingsError(`Write -c ${name} as a number, such as ${example}, not "${value}".`);
  };
  const analysts = text('lakeFormationAnalysts')?.split(/\s*,\s*(?=arn:)/);
  if (analysts && !isOn('lakeFormation')) {
    throw new SettingsError('-c lakeFormationAnalysts needs -c lakeFormation=true.');
  }
  const [mode, days] = [text('rawLock'), number('rawLockDays', 3650)];
  if ((mode === undefined) !== (days === undefined)) {
    throw new SettingsError(
      'Give -c rawLock=governance or -c rawLock=compliance together with -c rawLockDays, such as 3650.',
    );
  }
  const props: Omit<TruecopyProps, 'settings'> = {
    throwaway: isOn('throwaway'),
    paused: isOn('paused'),
    metrics: isOn('metrics') || undefined,
    dashboard: isOn('dashboard'),
    scanLimitGb: number('scanLimitGb', 500),
    extractMemoryMb: number('extractMemoryMb', 1024),
    curateMemoryMb: number('curateMemoryMb', 1024),
    encryptionKey: text('encryptionKey'),
    catalogKey: text('catalogKey'),
    lakeFormation: isOn('lakeFormation') ? { analysts } : undefined,
    secret: text('secret'),
    secretKey: text('secretKey'),
    accessLogBucket: text('accessLogBucket'),
    rawLock: days === undefined ? undefined : { mode: mode as RawLock['mode'], days },
    stateMachineLogs: isOn('stateMachineLogs'),
    logRetentionDays: number('logRetentionDays', 365),
    terminationProtection: isOn('terminationProtection'),
  };
  const context = { isDemo: isOn('demo'), config: text('config') ?? 'truecopy.yaml', props };
  refuseSlips(node, known);
  return context;
}

/** A misspelt key would deploy without it. Names unlike ours may be the CDK's own, and pass. */
function refuseSlips(node: Node, known: ReadonlySet<string>): void {
  for (const name of Object.keys(node.getAllContext())) {
    const hint = known.has(name) ? '' : didYouMean(name, known);
    if (hint) throw new SettingsError(`The app takes no -c ${name}.${hint}`);
  }
}
