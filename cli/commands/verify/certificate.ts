import { counted } from '../../../core/base/wording.js';
import type { Verification } from '../../../core/storage/verify/result.js';

/** The answer to `--archive` for each entity, and then for all. Empty without that option. */
export function certificateLines(entities: readonly Verification[]): string[] {
  const lines = entities.flatMap(({ entity, view, archive }) => {
    if (!archive) return [];
    const { isCertified, ruleOf, column, before, coveredRows, obstacles } = archive;
    if (!isCertified) return [`Not certified: ${view}.`, ...obstacles.map((each) => `  ${each}`)];
    const whose = ruleOf === entity ? 'whose' : `under the rows of ${ruleOf} whose`;
    return `Certified: ${view} holds every cell of the source's ${counted(coveredRows, 'row')} ${whose} ${column} is before ${before}.`;
  });
  const isRefused = entities.some(({ archive }) => archive && !archive.isCertified);
  return isRefused ? [...lines, 'A purge now may lose what the copy lacks.'] : lines;
}
