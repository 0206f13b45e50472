import { comparisons, type Filter } from '../../../eval/odata/filter.js';
import { refusal } from '../../support/odata/exchange.js';
import { specsFromMetadata } from '../../support/odata/metadata.js';
import { SQL_SERVER } from '../../support/odata/ordinal.js';
import type { Row } from '../../support/odata/table.js';
import { ODataServer } from '../../support/odata-server.js';
import { range } from '../../support/scenario.js';
import type { StartTenant } from '../journey.js';
import {
  demandsScope,
  filled,
  guid,
  LONG_AGO,
  READS,
  reread,
  throttles,
  withoutBlank,
} from './traits.js';

const ROOT = '/v2.0/production/api/v2.0';
const COMPANIES = [guid(901), guid(902)];
const BLANK = '0001-01-01';
const SETS = ['companies', 'salesOrders', 'salesOrderLines'];

function joinsFieldsByOr(filter: Filter | undefined): boolean {
  if (!filter || !('terms' in filter)) return false;
  const fields = new Set(comparisons(filter).map(({ column }) => column));
  return (filter.operator === 'or' && fields.size > 1) || filter.terms.some(joinsFieldsByOr);
}

function tablesOf(metadata: string) {
  const tables = specsFromMetadata(metadata, SETS);
  const { companies, salesOrders, salesOrderLines } = tables;
  // Rows do not name their company. The server keeps it beside them, and never serves it.
  const company = (id: number) => COMPANIES[id % 2];
  companies.rows = COMPANIES.map((id, at) => ({ id, name: `CRONUS ${at}` }));
  salesOrders.stamp = 'lastModifiedDateTime';
  salesOrders.children = {
    salesOrderLines: { table: 'salesOrderLines', on: { documentId: 'id' } },
  };
  salesOrders.rows = range(1, 50).map((id) =>
    filled(salesOrders, id, {
      company: company(id),
      id: guid(id),
      status: id % 2 ? 'In_x0020_Review' : '_x0020_',
      requestedDeliveryDate: BLANK,
      lastModifiedDateTime: LONG_AGO,
    }),
  );
  salesOrderLines.rows = range(2, 81).map((id) =>
    filled(salesOrderLines, id, {
      company: company(id >> 1),
      id: guid(1000 + id),
      documentId: guid(id >> 1),
    }),
  );
  return tables;
}

export const businessCentral =
  (metadata: string): StartTenant =>
  async (clock) => {
    const server = await ODataServer.start({
      clock,
      metadata,
      root: ROOT,
      auth: 'oauth',
      maxPageSize: 20_000,
      collation: SQL_SERVER,
      tables: tablesOf(metadata),
    });

    server.on([...READS, 'children'], async ({ set, filter, under, keyInPath }, answer) => {
      if (joinsFieldsByOr(filter)) {
        return refusal(501, "The 'OR' operator is not supported on distinct fields.");
      }
      if (set === 'salesOrderLines' && !under && !keyInPath) {
        return refusal(400, 'You must specify an Id or a Document Id to get the lines.');
      }
      const reply = await answer();
      const rows = reply.rows ?? [reply.row ?? {}];
      for (const row of rows.flatMap((each) => [each, ...(each.salesOrderLines?.rows ?? [])])) {
        delete row.company;
      }
      return reply;
    });
    server.use((request, answer) => {
      const path = decodeURIComponent(request.url.pathname.slice(ROOT.length + 1));
      const [, company, below] = /^companies\((.*?)\)\/(.+)$/.exec(path) ?? [];
      if (!below) {
        const needsCompany = request.set && request.set !== 'companies';
        return needsCompany ? refusal(400, 'The default company cannot be found.') : answer();
      }
      const asked = reread(server, request, below, request.options.$filter);
      return answer({ ...asked, rows: asked.rows.filter((row: Row) => row.company === company) });
    });
    server.use(demandsScope('https://api.businesscentral.dynamics.com/.default'));
    server.use(throttles(clock, 15));
    return {
      server,
      preset: 'business-central',
      atHand: ['clientId'],
      // A loopback address does not give the product away before the sign-in.
      given: { preset: 'business-central', auth: { tokenUrl: `${server.origin}/token` } },
      editable: { salesOrders: 'customerName', salesOrderLines: 'description' },
      expected: (set) => ({
        columns: { company: 'Edm.String', ...server.tables[set].columns },
        rows: withoutBlank(server.tables[set].rows, BLANK),
      }),
    };
  };
