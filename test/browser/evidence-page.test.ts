import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { invoices } from '../cli/evidence/shapes.js';
import { loadedCopy, PERIODS } from '../cli/evidence/support.js';
import { launchChromium } from './chromium.js';

const HOSTILE = `</b><script>document.title='run'</script><img src=x onerror=alert(1)>{{name}}${'W'.repeat(200)}`;
/** Between the margins of A4, which is narrower than Letter. */
const PRINTED_WIDTH_PX = 672;

it("shows the source's text as text, asks for nothing, and fits a printed page", async () => {
  const Invoices = invoices();
  Object.assign(Invoices.rows?.[0] ?? {}, { Currency: HOSTILE, Amount: '99999999999999999.99' });
  const copy = await loadedCopy({ tables: { Invoices }, entity: { periods: PERIODS } });
  await copy.close();
  const { folder } = await copy.evidence();

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({
    offline: true,
    viewport: { width: PRINTED_WIDTH_PX, height: 900 },
  });
  const events: string[] = [];
  page.on('request', (request) => events.push(request.url()));
  page.on('console', (message) => events.push(message.text()));
  const address = pathToFileURL(join(folder, 'evidence.html')).href;
  await page.goto(address);
  await page.emulateMedia({ media: 'print' });

  expect(events).toEqual([address]);
  expect(await page.locator('script, img').count()).toBe(0);
  const reported = await page.locator('#reported').innerText();
  expect(reported).toContain(HOSTILE);
  expect(reported).toContain('99,999,999,999,999,999.99');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PRINTED_WIDTH_PX);
  for (const format of ['A4', 'Letter']) {
    const pages = String(await page.pdf({ format })).match(/\/Type \/Page\b/g);
    expect(pages?.length).toBeLessThanOrEqual(3);
  }
});
