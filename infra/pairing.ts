import { isDeepStrictEqual } from 'node:util';
import { Aspects, Stack, Stage } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import type { Settings } from '../core/settings/settings.js';
import { databaseOfSource } from '../core/settings/source-databases.js';
import { rawLockFromProp, type SharedSecurityProps } from './security-props.js';

type Props = SharedSecurityProps & { readonly settings: Settings };

const MUST_AGREE = ['encryptionKey', 'catalogKey', 'lakeFormation'] as const;

const storages = new WeakMap<IConstruct, Props>();
const pipelines = new WeakSet<IConstruct>();

export function offerToPipeline(storage: IConstruct, props: Props): void {
  storages.set(storage, props);
}

/**
 * A grant needs its database, so it follows that storage where the app holds it. A stack that also
 * holds a pipeline may have grants that follow this one, and is left to be ordered by hand.
 */
export function followStorage(grants: IConstruct, viewsDatabase: string): void {
  const stack = Stack.of(grants);
  Aspects.of(grants).add({
    visit(node) {
      if (node !== grants) return;
      const all = grants.node.root.node.findAll();
      for (const each of all) {
        const name = storages.get(each)?.settings.name;
        if (!name || databaseOfSource(name) !== viewsDatabase) continue;
        const theirs = Stack.of(each);
        if (Stage.of(each) !== Stage.of(grants) || theirs.environment !== stack.environment)
          continue;
        const hasPipeline = all.some((other) => pipelines.has(other) && Stack.of(other) === theirs);
        if (theirs === stack || !hasPipeline) grants.node.addDependency(each);
      }
    },
  });
}

/** The two share only names, so they find each other once the app is whole, if it holds both. */
export function pairWithStorage(pipeline: IConstruct, stateMachine: IConstruct, props: Props) {
  pipelines.add(pipeline);
  const stack = Stack.of(pipeline);
  const isOurs = (each: IConstruct) =>
    storages.get(each)?.settings.name === props.settings.name &&
    Stage.of(each) === Stage.of(pipeline) &&
    Stack.of(each).environment === stack.environment;
  const found = () => pipeline.node.root.node.findAll().filter(isOurs);

  // In one stack, a first run could fill the bucket that a failed deploy then has to delete.
  Aspects.of(pipeline).add({
    visit(node) {
      if (node !== pipeline) return;
      const beside = found().filter((storage) => Stack.of(storage) === stack);
      stateMachine.node.defaultChild?.node.addDependency(...beside);
    },
  });
  const faultsBeside = (storage: IConstruct) => {
    const theirs = storages.get(storage) as Props;
    const both = `this pipeline and its storage, ${storage.node.path},`;
    const isSameLock = isDeepStrictEqual(rawLockFromProp(theirs), rawLockFromProp(props));
    return [
      ...MUST_AGREE.filter((prop) => !theirs[prop] !== !props[prop]).map(
        (prop) => `Only one of ${both} has the prop ${prop}. Give it to both.`,
      ),
      ...(isSameLock ? [] : [`Give ${both} the same rawLock.`]),
    ];
  };
  pipeline.node.addValidation({ validate: () => found().flatMap(faultsBeside) });
}
