import { join } from 'node:path';
import { TruecopyError } from '../../core/base/errors.js';
import type { Settings } from '../../core/settings/settings.js';
import type { Verification } from '../../core/storage/verify/result.js';
import { driveVerification, type Lend } from '../../core/verify/drive.js';
import type { PrepareVerification } from '../base/backend.js';
import { DATABASE_FILE } from './database.js';
import { lockFolder } from './lock.js';
import { isCopyGone } from './lost-copy.js';
import type { LaptopOptions } from './open-laptop.js';
import { prepareFolder } from './prepare-folder.js';
import { givingWay } from './turns.js';

export async function verifyInFolder(
  settings: Settings,
  options: LaptopOptions,
  prepare: PrepareVerification,
): Promise<Verification[]> {
  const { folder } = options;
  // The engine would make an empty one, and a sync would no longer notice the loss.
  if (isCopyGone(folder, settings.entities)) {
    const message = `${join(folder, DATABASE_FILE)} is gone. Run \`truecopy rebuild\` to remake it.`;
    throw new TruecopyError('table-missing', message);
  }
  // A verify lets go of the folder's lock now and then, so it needs another to keep a second one out.
  const own = join(folder, 'verifying');
  await prepareFolder(own);
  const unlock = await lockFolder(own);
  try {
    const lend: Lend = (work) =>
      givingWay(options, ({ ports }, mustYield) => work(ports, mustYield));
    return await driveVerification(settings, await lend(prepare), lend);
  } finally {
    unlock();
  }
}
