import { CfnOutput, Stack, type StackProps } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { awsNames } from '../lambdas/contract/names.js';
import { TruecopyPipeline, type TruecopyPipelineProps } from './pipeline.js';
import { TruecopyStorage, type TruecopyStorageProps } from './storage.js';

export interface TruecopyProps extends TruecopyStorageProps, TruecopyPipelineProps {
  /** @default - the account and region of the credentials that deploy it */
  readonly env?: StackProps['env'];
}

/**
 * One source, as two stacks. They share names and no exports, so the pipeline can be destroyed and
 * deployed again while the data stays.
 */
export class Truecopy extends Construct {
  readonly storage: TruecopyStorage;
  readonly pipeline: TruecopyPipeline;

  constructor(scope: Construct, id: string, props: TruecopyProps) {
    super(scope, id);
    const { name } = props.settings;
    const names = awsNames(name);
    // Beside this construct, not in it: `cdk deploy --all` and stack names then work as people expect.
    const stack = (stackName: string, description: string) =>
      new Stack(scope, stackName, { env: props.env, description, tags: { truecopy: name } });
    const storage = stack(names.storageStack, `Truecopy: the copy of ${name}`);
    const pipeline = stack(names.pipelineStack, `Truecopy: what keeps the copy of ${name} exact`);
    pipeline.addStackDependency(storage);
    this.storage = new TruecopyStorage(storage, 'Storage', props);
    this.pipeline = new TruecopyPipeline(pipeline, 'Pipeline', props);

    const outputs = {
      Bucket: this.storage.bucket.bucketName,
      ViewsDatabase: names.viewsDatabase,
      AnalystWorkGroup: names.analystWorkGroup,
      AnalystPolicy: this.storage.analystPolicy.managedPolicyArn,
    };
    for (const [key, value] of Object.entries(outputs)) new CfnOutput(storage, key, { value });
    new CfnOutput(pipeline, 'StateMachine', { value: this.pipeline.stateMachine.stateMachineArn });
  }
}
