import {
  GetObjectRetentionCommand,
  ListObjectsV2Command,
  PutObjectRetentionCommand,
  type S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { DAY_MS, HOUR_MS } from '../../core/base/clock.js';
import { getDocument, putDocument, unlessDamaged } from '../../core/storage/documents.js';
import { RAW_LOCK_KEY, RAW_PREFIX } from '../../core/storage/layout.js';
import {
  type LockerProgress,
  progressUnder,
  type RawLock,
  rawLockText,
  s3ModeOf,
} from '../contract/raw-lock.js';
import { s3Objects } from './s3.js';

const OBJECTS_AT_ONCE = 16;
/** S3 dates an object by when its upload began, and by its own clock. */
const OVERLAP_MS = HOUR_MS;

interface Place {
  readonly s3: S3Client;
  readonly bucket: string;
  readonly lock: RawLock;
}

/**
 * Locks what was written without a lock: before the prop was given, during the deploy, or by an
 * earlier command line. A pass lists raw once a day, and goes on where the last call stopped.
 */
export async function lockExistingRaw(place: Place, deadlineMs: number): Promise<void> {
  const { s3, bucket } = place;
  const objects = s3Objects(s3, bucket);
  const lock = rawLockText(place.lock);
  const stored = await getDocument<LockerProgress>(objects, RAW_LOCK_KEY).catch(unlessDamaged);
  const { lockedUpToMs, openPass } = progressUnder(place.lock, stored);
  if (!openPass && lockedUpToMs !== undefined && Date.now() - lockedUpToMs < DAY_MS) return;
  const { startedAtMs = Date.now() } = openPass ?? {};
  const save = (progress: Omit<LockerProgress, 'lock'>) =>
    putDocument(objects, RAW_LOCK_KEY, { lock, ...progress });

  for (let lastKey = openPass?.lastKey; ; ) {
    const { Contents = [], IsTruncated } = await s3.send(
      new ListObjectsV2Command({ Bucket: bucket, Prefix: RAW_PREFIX, StartAfter: lastKey }),
    );
    const unseen = Contents.map(({ Key = '', LastModified }) => ({
      key: Key,
      writtenAtMs: LastModified?.getTime() ?? Date.now(),
    })).filter(({ writtenAtMs }) => writtenAtMs >= (lockedUpToMs ?? 0) - OVERLAP_MS);
    await pMap(unseen, (object) => lockObject(place, object), { concurrency: OBJECTS_AT_ONCE });
    if (!IsTruncated) return save({ lockedUpToMs: startedAtMs });
    lastKey = Contents.at(-1)?.Key ?? lastKey;
    if (Date.now() >= deadlineMs) return save({ lockedUpToMs, openPass: { startedAtMs, lastKey } });
  }
}

/** A lock that is there is only ever made longer, and only in its own mode. */
async function lockObject(
  place: Place,
  { key, writtenAtMs }: { key: string; writtenAtMs: number },
) {
  const { s3, bucket, lock } = place;
  const Mode = s3ModeOf(lock);
  const held = await retentionOf(place, key);
  const untilMs = (held ? writtenAtMs : Date.now()) + lock.days * DAY_MS;
  if (held) {
    const heldMs = Math.max(held.RetainUntilDate?.getTime() ?? 0, Date.now());
    if (held.Mode !== Mode || untilMs < heldMs + DAY_MS / 2) return;
  }
  const Retention = { Mode, RetainUntilDate: new Date(untilMs) } as const;
  await s3.send(new PutObjectRetentionCommand({ Bucket: bucket, Key: key, Retention }));
}

async function retentionOf({ s3, bucket }: Place, key: string) {
  try {
    const { Retention } = await s3.send(
      new GetObjectRetentionCommand({ Bucket: bucket, Key: key }),
    );
    return Retention?.Mode ? Retention : undefined;
  } catch (error) {
    if (error instanceof S3ServiceException && error.name === 'NoSuchObjectLockConfiguration')
      return undefined;
    throw error;
  }
}
