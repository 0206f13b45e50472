export { SettingsError, TruecopyError } from '../core/base/errors.js';
export type {
  EntityOutcome,
  Problem,
  ReadRecord,
  RunOutcome,
  Verdict,
} from '../core/base/outcome.js';
export type { LogEvent } from '../core/base/ports.js';
export type { ProblemCode } from '../core/base/problems.js';
export type { EntityStatus, Status } from '../core/monitor/health/status.js';
export type { Settings } from '../core/settings/settings.js';
export type { Verification, VerifyVerdict } from '../core/storage/verify/result.js';
export type { Integrity } from '../core/verify/integrity/result.js';
export type { Cell, QueryResult } from './base/backend.js';
export { type Copy, type CopyOptions, openCopy } from './library.js';
export type { VerifyReport } from './operations/verify.js';
