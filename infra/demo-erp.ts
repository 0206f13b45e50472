import { CfnOutput, Duration, Fn, RemovalPolicy, Stack, type StackProps, Tags } from 'aws-cdk-lib';
import { FunctionUrlAuthType } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { deployedErpSettingsText } from '../eval/demo/deployed-settings.js';
import { bundledFunction } from './functions.js';

/** The fake ERP behind a public address, to try a deployment on. Each deploy starts its replay anew. */
export class DemoErpStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, { description: 'Truecopy: a fake ERP to try a deployment on', ...props });
    Tags.of(this).add('truecopy', 'demo-erp');
    const erp = bundledFunction(this, 'erp', {
      bundle: 'demo-erp',
      memorySize: 512,
      timeout: Duration.seconds(30),
      environment: { ERP_STARTED_AT: new Date().toISOString() },
      logGroup: new LogGroup(this, 'Log', {
        retention: RetentionDays.ONE_WEEK,
        removalPolicy: RemovalPolicy.DESTROY,
      }),
    });
    // IAM's signature would take the Authorization header, which the ERP's own OAuth needs.
    const { url } = erp.addFunctionUrl({ authType: FunctionUrlAuthType.NONE });
    const origin = `https://${Fn.select(2, Fn.split('/', url))}`;
    new CfnOutput(this, 'Settings', {
      description: 'Save this as truecopy.yaml',
      value: deployedErpSettingsText(origin),
    });
  }
}
