import { existsSync } from 'node:fs';
import { type Browser, chromium } from 'playwright-core';

const PLACES = ['/usr/bin/chromium', '/usr/bin/chromium-browser', '/usr/bin/google-chrome'];

export function launchChromium(): Promise<Browser> {
  const { CHROMIUM } = process.env;
  const executablePath = (CHROMIUM ? [CHROMIUM] : PLACES).find((place) => existsSync(place));
  if (!executablePath) {
    throw new Error(
      'These tests need Chromium. Install it (apt-get install chromium), or set CHROMIUM to its path.',
    );
  }
  return chromium.launch({ executablePath });
}
