import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { failsTheRun, runOutcome, type Verdict } from '../core/base/outcome.js';
import type { Ports } from '../core/base/ports.js';
import { alertOnce } from '../core/monitor/alerts/alert-once.js';
import type { Alert } from '../core/monitor/alerts/compose.js';
import { sendDailyEmail } from '../core/monitor/alerts/daily-email.js';
import { type Ending, outcomesOf } from '../core/monitor/alerts/endings.js';
import { watchFreshness } from '../core/monitor/alerts/watch.js';
import { runChecks } from '../core/monitor/checks/checks.js';
import { type EndedRun, endingsOf, planTurns, RUN_FAILED } from './contract/run.js';
import { commonPorts, names, settings, variable } from './deployment.js';
import { deployedEngine } from './engine.js';
import { deadlineOf, type LambdaContext } from './turn.js';

type Event =
  | { readonly executionName: string; readonly input: unknown }
  | { readonly ended: EndedRun }
  | { readonly watch: true };

interface Report {
  readonly runId: string;
  readonly verdict: Verdict;
  readonly endings: readonly Ending[];
}

/** Its name and message are the failed execution's error and cause. */
class RunFailed extends Error {
  override readonly name = RUN_FAILED;
}

const sns = new SNSClient({});

/** Called twice a run, to list the entities and to report on them, and by the watch's own schedule. */
export async function handler(event: Event, context: LambdaContext) {
  if ('watch' in event) return watch();
  if (!('ended' in event)) return planTurns(event.executionName, event.input, settings);
  const { ended } = event;
  // A verify says nothing of the syncs, so it neither raises an alert nor clears one.
  if (ended.isVerify) return { runId: ended.runId, verdict: 'ok', endings: endingsOf(ended) };
  return report(ended, context);
}

function publisher(topic: 'TRUECOPY_TOPIC_ARN' | 'TRUECOPY_DAILY_TOPIC_ARN') {
  return async ({ subject: Subject, body: Message }: Alert) => {
    await sns.send(new PublishCommand({ TopicArn: variable(topic), Subject, Message }));
  };
}

async function watch(): Promise<void> {
  const ports = commonPorts({ runId: 'watch' });
  await watchFreshness(settings, ports, publisher('TRUECOPY_TOPIC_ARN'));
  await sendDailyEmail(settings, ports, publisher('TRUECOPY_DAILY_TOPIC_ARN'));
}

async function report(ended: EndedRun, context: LambdaContext): Promise<Report> {
  const { runId, hasChecks } = ended;
  const ports = commonPorts({ runId });
  const endings = endingsOf(ended);
  const troubled = endings.filter(({ verdict }) => verdict !== 'ok');
  const outcomes = await outcomesOf(
    { runId, endings: troubled, logs: names.logGroup },
    settings,
    ports,
  );
  const checks = hasChecks && (await check(runId, ports, context));
  const found = { name: settings.name, runId, outcomes, checks };
  await alertOnce(found, ports, publisher('TRUECOPY_TOPIC_ARN'));
  const { verdict } = runOutcome(runId, outcomes, checks);
  if (failsTheRun(verdict)) {
    const causes = [
      ...outcomes.map((one) => `${one.entity}: ${one.verdict}`),
      ...(checks ?? []).flatMap((one) => (one.verdict === 'ok' ? [] : `${one.check}: failed`)),
    ];
    throw new RunFailed(causes.join(', '));
  }
  return { runId, verdict, endings };
}

/** Checks are people's own SQL, so they run as an analyst's would, with no right to write. */
function check(runId: string, ports: Ports, context: LambdaContext) {
  const engine = deployedEngine({
    workGroup: names.analystWorkGroup,
    defaultDatabase: names.viewsDatabase,
    clock: ports.clock,
    deadlineMs: deadlineOf(context),
  });
  return runChecks(settings, ports, engine, runId);
}
