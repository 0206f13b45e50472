import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import type { Report } from '../../cli/report/gather.js';
import { renderReport } from '../../cli/report/page.js';
import { drive } from '../../core/run/drive.js';
import { scratchFolder } from '../cli/support.js';
import type { DrivenHome } from '../support/driven-home.js';
import { DAY_MS } from '../support/fake-clock.js';
import { reportIn } from '../support/health.js';
import {
  expectVerdict,
  loadedScenario,
  openScenario,
  ordersTable,
  range,
} from '../support/scenario.js';
import { verifyOne } from '../support/verify.js';
import { launchChromium } from './chromium.js';

const HOSTILE = `</b><script>document.title='run'</script><img src=x onerror=alert(1)>{{name}}&amp;"`;
const LONG_WORD = 'W'.repeat(200);

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
}, 120_000);
afterAll(() => browser?.close());

/** Opens the page as a file. It may ask for nothing else, and must raise no error. */
async function open(report: Report): Promise<Page> {
  const file = join(await scratchFolder(), 'report.html');
  await writeFile(file, renderReport(report));
  const page = await browser.newPage({ offline: true });
  const events: string[] = [];
  page.on('request', (request) => events.push(request.url()));
  page.on('console', (message) => events.push(message.text()));
  page.on('pageerror', (error) => events.push(error.message));
  onTestFinished(() => page.close());
  await page.goto(pathToFileURL(file).href);
  expect(events).toEqual([pathToFileURL(file).href]);
  return page;
}

const textOf = async (page: Page, selector: string) =>
  (await page.locator(selector).allInnerTexts()).join(' ').replace(/\s+/g, ' ');

const unfold = (page: Page) =>
  page.locator('details').evaluateAll((all) => all.map((each) => each.setAttribute('open', '')));

let eventful: Report | undefined;

/** A closed month that then moves, deletes, an unstamped edit, and a refusal that is still open. */
async function eventfulReport(): Promise<Report> {
  if (eventful) return eventful;
  const orders = ordersTable(100);
  const rows = orders.rows.map((row) => ({ ...row, Day: '2026-01-20', Customer: 'Plain' }));
  rows[0].Customer = HOSTILE;
  rows[1].Customer = `${LONG_WORD}\u202e`;
  const { home, server, clock, sweep } = await loadedScenario({
    tables: { Orders: { ...orders, columns: { ...orders.columns, Day: 'Edm.Date' }, rows } },
    entity: { periods: { date: 'Day', amounts: ['Amount'], groupBy: ['Customer'] } },
    settings: {
      calendar: { timeZone: 'Europe/Berlin' },
      checks: { no_returns: { sql: 'select id from orders where quantity < 0' } },
    },
  });
  const closing = { action: { close: '2026-01' } };
  expectVerdict(
    await (home as DrivenHome).site.withPorts((ports) => drive(home.settings, ports, closing)),
    'ok',
  );
  await verifyOne(home);
  const { Orders } = server.tables;
  for (const change of [
    () => Orders.delete(1, 2),
    () => Orders.updateUnstamped(50, { Amount: '1050.25' }),
    () => {},
    () => Orders.delete(...range(60, 80)),
  ]) {
    clock.advance(DAY_MS);
    change();
    await sweep();
  }
  eventful = await reportIn(home);
  return eventful;
}

describe('the report', () => {
  it('leads with the verdict and what clears it, then gives the figures', async () => {
    const page = await open(await eventfulReport());
    await page.setViewportSize({ width: 375, height: 667 });
    const verdict = await page.locator('.verdict').boundingBox();
    expect(verdict.y + verdict.height, 'on the first screen').toBeLessThan(667);
    expect(await textOf(page, 'h1')).toContain('Deletes are waiting for a decision');
    expect(await textOf(page, '.facts')).toContain(
      '98 rows in 1 table Up to date as of 5 Mar 2026, 12:00',
    );
    expect(await textOf(page, '.facts')).toContain('Last checked, cell by cell 2 Mar 2026');
    expect(await textOf(page, '.facts')).toContain('Proven complete 1 of 1 table');
    expect(await textOf(page, '#tables')).toContain('2 Mar 2026: exact');
    expect(await textOf(page, '#rules')).toContain('no_returns ✓ Holds');
    expect(await textOf(page, '#open')).toContain('To clear it: truecopy approve orders');
    expect(await textOf(page, 'figure h3')).toBe(
      'Runs by day Changed rows by day Lag by day Requests by day',
    );
    expect(await textOf(page, '#incidents')).toContain('Still open');
    expect(await textOf(page, '#deletes')).toContain('2 rows left the copy');
    expect(await textOf(page, '#stamps tbody')).toBe('orders 1 of 1 1 of 4 25 hours amount (1)');
    expect(await textOf(page, '#periods')).toContain(
      'Plain 5,071.50 1,000.00 6,071.50 +19.72% 1,000.00',
    );
    expect(await textOf(page, 'body')).not.toMatch(/undefined|NaN|\[object/);
  });

  it('shows source text as text', async () => {
    const report = structuredClone(await eventfulReport()) as any;
    report.status.entities[0].open[0].message = `\`${HOSTILE}\` ${HOSTILE}`;
    report.incidents[0].message = HOSTILE;
    report.latestDeletedRows[1].key = [HOSTILE];
    const page = await open(report);
    await unfold(page);
    expect(await page.locator('script, img').count()).toBe(0);
    for (const place of ['#open code', '#incidents', '#deletes b', '#periods th']) {
      expect(await textOf(page, place), place).toContain(HOSTILE);
    }
    expect(await textOf(page, '#deletes')).toContain(`${LONG_WORD}\\u202e`);
  });

  it.each([
    { media: 'screen', width: 320 },
    { media: 'screen', width: 720 },
    { media: 'screen', width: 1280 },
    { media: 'print', width: 670 },
  ] as const)(
    'fits $width pixels on $media, with charts that can be read',
    async ({ media, width }) => {
      const page = await open(await eventfulReport());
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ media });
      await unfold(page);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
      const labels = await page.locator('svg text').evaluateAll((all) =>
        all.map((label) => {
          const [box, chart] = [label, label.closest('svg')].map((each) =>
            each.getBoundingClientRect(),
          );
          return {
            height: box.height,
            isInside: box.left >= chart.left - 1 && box.right <= chart.right + 1,
          };
        }),
      );
      expect(labels.length).toBeGreaterThan(30);
      expect(labels.filter(({ height, isInside }) => height < 9 || !isInside)).toEqual([]);
    },
  );

  it("tells a chart's series apart in grey", async () => {
    const page = await open(await eventfulReport());
    for (const title of ['Runs', 'Changed rows', 'Requests']) {
      const chart = page.getByRole('img', { name: title });
      const fills = await chart
        .locator('g > path, svg > path')
        .evaluateAll((paths) =>
          paths.filter((path) => !path.closest('defs')).map((path) => path.getAttribute('fill')),
        );
      const lightness = [...new Set(fills.filter((fill) => /^#\w{6}$/.test(fill)))].map((fill) => {
        const [red, green, blue] = Buffer.from(fill.slice(1), 'hex');
        return 0.3 * red + 0.59 * green + 0.11 * blue;
      });
      expect(Math.max(...lightness) - Math.min(...lightness), title).toBeGreaterThan(100);
      expect(await chart.locator('pattern path').count(), `${title} is hatched`).toBeGreaterThan(0);
    }
  });

  it('says so before the first run', async () => {
    const { home } = await openScenario({ tables: { Orders: ordersTable(1) } });
    const page = await open(await reportIn(home));
    expect(await textOf(page, 'h1, #open strong, #activity p')).toBe(
      '▲ The copy needs attention Not loaded yet No run has ended yet.',
    );
  });
});
