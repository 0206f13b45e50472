import { S3Client } from '@aws-sdk/client-s3';
import { DAY_MS, isoTime } from '../../core/base/clock.js';
import { counted } from '../../core/base/wording.js';
import type { Settings } from '../../core/settings/settings.js';
import { getDocument } from '../../core/storage/documents.js';
import { RAW_LOCK_KEY } from '../../core/storage/layout.js';
import { s3Objects } from '../../lambdas/adapters/s3.js';
import { awsNames } from '../../lambdas/contract/names.js';
import { type LockerProgress, progressUnder } from '../../lambdas/contract/raw-lock.js';
import { findStorage } from './deployment.js';

/** A pass begins each day, and that of a large copy takes hours. */
const OVERDUE_MS = 3 * DAY_MS;

/** Undefined where raw is not to be locked. Nothing else tells of a locker that keeps failing. */
export async function checkRawLock(settings: Settings) {
  const { bucket, rawLock } = await findStorage(settings);
  if (!rawLock) return undefined;
  const stored = await getDocument<LockerProgress>(
    s3Objects(new S3Client({}), bucket),
    RAW_LOCK_KEY,
  );
  const { lockedUpToMs, openPass } = progressUnder(rawLock, stored);
  const rule = `Raw is locked in ${rawLock.mode} mode for ${counted(rawLock.days, 'day')}.`;
  if (Date.now() - (lockedUpToMs ?? openPass?.startedAtMs ?? 0) > OVERDUE_MS) {
    const message = `${rule} But older raw may not be: the function ${awsNames(settings.name).locker} has not finished a pass for days, and its log says why.`;
    return { status: 'warn', message } as const;
  }
  if (lockedUpToMs === undefined)
    return { status: 'note', message: `${rule} Older raw is still being locked.` } as const;
  const message = `${rule} All that was written before ${isoTime(lockedUpToMs)} has been checked.`;
  return { status: 'ok', message } as const;
}
