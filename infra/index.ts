export { resolveSettings } from '../core/settings/parse.js';
export type { Settings } from '../core/settings/settings.js';
export type { RawLock } from '../lambdas/contract/raw-lock.js';
export { DemoErpStack } from './demo-erp.js';
export { TruecopyPipeline, type TruecopyPipelineProps } from './pipeline.js';
export { readSettings } from './settings-file.js';
export { Truecopy, type TruecopyProps } from './stacks.js';
export { TruecopyStorage, type TruecopyStorageProps } from './storage.js';
