import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { messageOf } from '../core/base/errors.js';
import { failsTheRun, type Verdict, worstVerdict } from '../core/base/outcome.js';
import type { Ports } from '../core/base/ports.js';
import { optionsForCopy } from '../core/base/wording.js';
import type { Alerting } from '../core/monitor/alerts/alert-once.js';
import { type Alert, composeAlert, type Whereabouts } from '../core/monitor/alerts/compose.js';
import { sendDailyEmail } from '../core/monitor/alerts/daily-email.js';
import { type Ending, outcomesOf } from '../core/monitor/alerts/endings.js';
import { isSyncOfAll, sendHeartbeatIfWell } from '../core/monitor/alerts/heartbeat.js';
import { alertOnRun } from '../core/monitor/alerts/run-looks.js';
import { alertOnVerification } from '../core/monitor/alerts/verify-looks.js';
import { watchFreshness } from '../core/monitor/alerts/watch.js';
import { webhookChannel } from '../core/monitor/alerts/webhook.js';
import { runChecks } from '../core/monitor/checks/checks.js';
import { CONSOLE_HOSTS, consoleLinks } from './contract/console-links.js';
import type { FunctionEnvironment } from './contract/inputs.js';
import { variable } from './contract/inputs.js';
import { type EndedRun, endingsOf, RUN_FAILED } from './contract/run.js';
import { commonPorts, names, settings } from './deployment.js';
import { deployedEngine } from './engine.js';
import { hookPorts, OWN_ALERT } from './hooks.js';
import { deadlineOf, type LambdaContext } from './turn.js';

export interface RunReport {
  readonly runId: string;
  readonly verdict: Verdict;
  readonly endings: readonly Ending[];
}

/** Its name and message are the failed execution's error and cause. */
class RunFailed extends Error {
  override readonly name = RUN_FAILED;
}

const sns = new SNSClient({});

type TopicVariable = Extract<keyof FunctionEnvironment, `${string}_TOPIC_ARN`>;

export function publisher(topic: TopicVariable, mark?: string) {
  const MessageAttributes = mark
    ? { [mark]: { DataType: 'String', StringValue: 'true' } }
    : undefined;
  return async ({ subject: Subject, body: Message }: Alert) => {
    await sns.send(
      new PublishCommand({ TopicArn: variable(topic), Subject, Message, MessageAttributes }),
    );
  };
}

/** `ended` is the execution that reports, whose name may differ from its run's id. */
function alerting(ports: Ports, ended?: EndedRun): Alerting {
  const [, partition = '', , region = '', account = ''] = variable('TRUECOPY_TOPIC_ARN').split(':');
  const host = CONSOLE_HOSTS[partition];
  const linksOf: Whereabouts['linksOf'] = (runId): Record<string, string> => {
    if (!host) return {};
    const links = consoleLinks(settings.name, { host, partition, region, account });
    if (!runId) return { 'The latest executions': links.executions, 'Their log': links.log };
    const ownName = runId === ended?.runId ? ended.executionArn?.split(':').at(-1) : undefined;
    return {
      [`The execution of run ${runId}`]: links.execution(ownName ?? runId),
      'Its log': links.logOfRun(runId),
    };
  };
  const whereabouts = { options: optionsForCopy(settings.file, true), linksOf };
  const publish = publisher('TRUECOPY_TOPIC_ARN', settings.alerts.webhook && OWN_ALERT);
  const channels: Alerting['channels'] = {
    email: (bulletin) => publish(composeAlert(bulletin, whereabouts)),
    webhook: webhookChannel(settings, hookPorts, whereabouts),
  };
  return { settings, ports, channels };
}

export async function watch(): Promise<void> {
  const ports = commonPorts({ runId: 'watch' });
  // Finance's email does not wait for an alert that cannot be sent.
  await watchFreshness(alerting(ports)).finally(() =>
    sendDailyEmail(settings, ports, publisher('TRUECOPY_DAILY_TOPIC_ARN')),
  );
}

/** An email that cannot be sent fails the execution with another error than `RunFailed`. */
export async function report(ended: EndedRun, context: LambdaContext): Promise<RunReport> {
  const { runId, kind, hasChecks } = ended;
  const ports = commonPorts({ runId });
  const endings = endingsOf(ended);
  const isWhole = !endings.some(({ isCutShort }) => isCutShort);
  const checks = hasChecks && isWhole ? await check(runId, ports, context) : [];
  const isAllSent = await alertOnRun(
    { runId, kind, endings, checks, logs: names.logGroup },
    alerting(ports, ended),
  );
  // Only a plain `ok` passes on its word. Any other ending is judged by the entity's own record.
  const doubted = endings.filter((ending) => ending.verdict !== 'ok');
  const outcomes = await outcomesOf(
    { runId, endings: doubted, logs: names.logGroup },
    settings,
    ports,
  );
  const parts = [...outcomes, ...checks.map((one) => ({ ...one, entity: one.check }))];
  const verdict = worstVerdict(parts.map((one) => one.verdict));
  if (failsTheRun(verdict)) {
    const troubled = parts.filter((one) => one.verdict !== 'ok');
    throw new RunFailed(troubled.map((one) => `${one.entity}: ${one.verdict}`).join(', '));
  }
  if (isWhole && isSyncOfAll({ kind, endings }, settings)) await countSync(runId, verdict, ports);
  await sendHeartbeatIfWell({ kind, endings, verdict, isAllSent }, settings, hookPorts, ports.log);
  return { runId, verdict, endings };
}

/** For the alarm `no-recent-success`, which is also what tells of a count that keeps failing. */
function countSync(runId: string, verdict: Verdict, { log }: Ports): Promise<void> {
  const message = { subject: `Truecopy ${settings.name}: ${verdict}`, body: runId };
  return publisher('TRUECOPY_SYNCS_TOPIC_ARN')(message).catch((error) =>
    log({ level: 'warn', message: `The sync was not counted for the alarm: ${messageOf(error)}` }),
  );
}

/** For both kinds of verify. Whatever it found, the execution succeeds. */
export async function reportVerification(ended: EndedRun): Promise<Omit<RunReport, 'verdict'>> {
  const { runId, kind } = ended;
  const endings = endingsOf(ended);
  await alertOnVerification(
    { runId, endings, isScheduled: kind === 'scheduled-verify' },
    alerting(commonPorts({ runId }), ended),
  );
  return { runId, endings };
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
