import type { Proof } from '../../base/outcome.js';
import { firstNames } from '../../base/wording.js';

/** What goes with any word of praise for a table whose reads are unproven. */
export const NOT_PROVEN = 'not proven complete';

/** Names the unproven tables, says what that means and what would prove them. Undefined if there is none. */
export function unprovenNote(
  tables: readonly { readonly view: string; readonly completeness?: Proof | null }[],
): string | undefined {
  const views = tables.flatMap(({ view, completeness }) =>
    completeness === 'unproven' ? view : [],
  );
  if (views.length === 0) return undefined;
  return [
    `Not proven complete: ${firstNames(views)}.`,
    'If the source left rows out, that could go unnoticed.',
    "Proof takes a full read that ties with the source's own count of rows, and that pages by key or runs while nothing changes.",
  ].join(' ');
}
