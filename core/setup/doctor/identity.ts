import type { SourceRow } from '../../base/exchange.js';
import { keyNumbersReply } from '../trials/key.js';
import { trySlices } from '../trials/slices.js';
import type { Subject } from '../trials/subject.js';
import { type Check, check } from './check.js';
import type { SampledRows } from './paging.js';
import { spelled } from './rest-paging.js';

/** `others` are replies at hand that begin elsewhere than the sample. */
export async function examineKey(
  subject: Subject,
  { start, page }: SampledRows,
  others: readonly (readonly SourceRow[])[],
): Promise<Check[]> {
  if (!(await keyNumbersReply(subject, start, page.value.rows, others))) return [];
  const found = `${subject.schema.key.at(-1)} only numbers the rows of each reply, so one row would be written over another.`;
  return [check('key', 'warn', `${found} Set \`key\` to the properties that identify a row.`)];
}

export async function checkSlices(subject: Subject, { start }: SampledRows): Promise<Check[]> {
  const slices = await trySlices(subject, start);
  if (!slices) return [];
  const found = 'The source serves only the rows that are valid today.';
  const fix = `To copy every time slice, set \`query: ${spelled(slices.query)}\` and \`key: ${spelled(slices.key)}\`.`;
  return [check('time slices', 'warn', `${found} ${fix}`)];
}
