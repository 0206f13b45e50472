import type { TableSpec } from '../../support/odata/table.js';
import type { ODataServer } from '../../support/odata-server.js';
import { range } from '../../support/scenario.js';

/** Three slices of each of four prices. The middle one is valid now. */
export function pricesTable(): TableSpec {
  const years = [2020, 2025, 2030, 2035].map((year) => `${year}-01-01T00:00:00Z`);
  return {
    columns: {
      Id: 'Edm.Int32',
      validFrom: 'Edm.DateTimeOffset',
      validTo: 'Edm.DateTimeOffset',
      Amount: 'Edm.Int32',
    },
    key: ['Id', 'validFrom'],
    rows: range(1, 4).flatMap((Id) =>
      range(0, 2).map((at) => ({
        Id,
        validFrom: years[at],
        validTo: years[at + 1],
        Amount: Id * 10 + at,
      })),
    ),
  };
}

/** As SAP CAP does: the declared key lacks the time, and rows are those valid in the period asked for. */
export function serveAsTemporal(server: ODataServer): void {
  server.use(async ({ kind, options, rows }, answer) => {
    if (kind === 'metadata') {
      const reply = await answer();
      return {
        ...reply,
        body: String(reply.body).replace(/<PropertyRef Name="validFrom" ?\/>/, ''),
      };
    }
    const [from, to] = ['from', 'to'].map((end) => options[`sap-valid-${end}`] ?? server.now());
    return answer({
      rows: rows.filter((row) => `${row.validFrom}` < to && `${row.validTo}` > from),
    });
  });
}

/** As SAP HANA does for a view with no key: `Id` is a row's place in the reply. */
export function numberEachReply(server: ODataServer, idAt = (place: number) => place): void {
  server.on('page', async (_, answer) => {
    const reply = await answer();
    return { ...reply, rows: reply.rows?.map((row, at) => ({ ...row, Id: idAt(at + 1) })) };
  });
}
