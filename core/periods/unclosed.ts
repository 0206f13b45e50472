import { companyColumnOf } from '../source/companies.js';
import { textLiteral } from '../warehouse/sql/dialect.js';
import { renderSql } from '../warehouse/sql/render.js';
import type { ShownColumns } from '../warehouse/views/shown-columns.js';
import type { ViewSubject } from '../warehouse/views/view-subject.js';

/**
 * What sql/finance/unclosed-changes.sql needs beyond the finance values. A period's baseline follows
 * from the history and the settings alone, so nothing is stored that could be lost.
 */
export function unclosedValues(
  { target, table, entity, calendar }: ViewSubject,
  shown: ShownColumns,
) {
  const company = companyColumnOf(entity, table.schema);
  const windowSeconds = Math.round(entity.revisionWindow / 1000);
  return {
    company: company && shown.find('companyColumn', company.source).typed,
    learnedDay: renderSql(target, 'history/local-day', {
      time: `"_learned_at" - INTERVAL '${windowSeconds}' SECOND`,
      zone: textLiteral(calendar.timeZone),
    }),
  };
}
