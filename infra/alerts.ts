import { Annotations, Duration, Stack } from 'aws-cdk-lib';
import {
  Alarm,
  type AlarmProps,
  ComparisonOperator,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { EventField, Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SnsTopic } from 'aws-cdk-lib/aws-events-targets';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { HOUR_MS } from '../core/base/clock.js';
import { runbookEntry } from '../core/monitor/alerts/compose.js';
import type { Settings } from '../core/settings/settings.js';
import { awsNames } from '../lambdas/contract/names.js';

const MISSED_RUNS = 3;

/** The topic, and the alerts that need no working function. */
export class Alerts extends Construct {
  readonly topic: Topic;
  /** Finance's own, so that they get the daily email and no alerts. */
  readonly dailyTopic?: Topic;
  readonly #settings: Settings;

  constructor(scope: Construct, id: string, settings: Settings) {
    super(scope, id);
    this.#settings = settings;
    // Not encrypted: alarms and rules cannot use SNS's own key, and a customer key is $1 a month.
    this.topic = new Topic(this, 'Topic', {
      topicName: awsNames(settings.name).topic,
      enforceSSL: true,
    });
    // Any topic policy replaces the default one that lets alarms in, and an alarm action adds none.
    this.topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [this.topic.topicArn],
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    );
    const { email, daily } = settings.alerts;
    if (daily) {
      const topicName = awsNames(settings.name).dailyTopic;
      this.dailyTopic = new Topic(this, 'Daily', { topicName, enforceSSL: true });
      this.dailyTopic.addSubscription(new EmailSubscription(daily.email));
    }
    if (email) {
      this.topic.addSubscription(new EmailSubscription(email));
    } else {
      Annotations.of(this).addWarningV2(
        'truecopy:no-alert-email',
        `Nobody will hear of a failed run. Set alerts.email in ${settings.file}.`,
      );
    }
  }

  watch(stateMachine: IStateMachine): void {
    const { name, schedule } = this.#settings;
    this.#onExecution(stateMachine, 'TIMED_OUT', 'run-timed-out', 'timed out');
    this.#onExecution(stateMachine, 'ABORTED', 'run-aborted', 'was stopped');

    const quietHours = Math.max(MISSED_RUNS, Math.ceil((MISSED_RUNS * schedule.every) / HOUR_MS));
    const hourly = { period: Duration.hours(1), statistic: 'Sum' };
    this.#alarm(
      'no-recent-success',
      `No run of ${name} has succeeded for ${quietHours} hours, so its tables may be stale. This is expected just after the first deploy and while it is paused.`,
      {
        metric: stateMachine.metricSucceeded(hourly),
        comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
        threshold: 1,
        evaluationPeriods: quietHours,
        // With no runs there are no data points at all.
        treatMissingData: TreatMissingData.BREACHING,
      },
    );
    this.#alarm('could-not-start', `The schedule could not start a run of ${name}.`, {
      metric: new Metric({
        namespace: 'AWS/Scheduler',
        metricName: 'InvocationDroppedCount',
        dimensionsMap: { ScheduleGroup: awsNames(name).scheduleGroup },
        ...hourly,
      }),
      threshold: 1,
      // One drop holds the alarm for a day, so a lasting fault sends one email.
      evaluationPeriods: 24,
      datapointsToAlarm: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
    });
  }

  #onExecution(stateMachine: IStateMachine, status: string, heading: string, what: string): void {
    const text = `Truecopy ${this.#settings.name}: run ${EventField.fromPath('$.detail.name')} ${what}. The next run goes on from the last checkpoint of each entity. ${runbookEntry(heading)}`;
    new Rule(this, heading, {
      eventPattern: {
        source: ['aws.states'],
        detailType: ['Step Functions Execution Status Change'],
        detail: { status: [status], stateMachineArn: [stateMachine.stateMachineArn] },
      },
      targets: [new SnsTopic(this.topic, { message: RuleTargetInput.fromText(text) })],
    });
  }

  #alarm(heading: string, meaning: string, props: AlarmProps): void {
    new Alarm(this, heading, {
      alarmName: `${awsNames(this.#settings.name).stateMachine}-${heading}`,
      alarmDescription: `${meaning} ${runbookEntry(heading)}`,
      ...props,
    }).addAlarmAction(new SnsAction(this.topic));
  }
}
