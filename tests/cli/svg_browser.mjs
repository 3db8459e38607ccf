// Drives the flame graph of known_profile.py's cpu view, whose file is the argument.
import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';

import { launchChromium } from './viewer_driver.mjs';

const browser = await launchChromium();
try {
  const page = await browser.newPage({ offline: true });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error));
  page.on('console', (message) => faults.push(message.text()));
  await page.goto(pathToFileURL(process.argv[2]).href);
  const frame = (name) => page.locator('#frames > g').filter({ hasText: name }).last();
  const width = async (name) => Number(await frame(name).locator('rect').getAttribute('width'));
  const share = async (name) => (await width(name) / await width('all (')).toFixed(3);

  await frame('holder').click();
  assert.deepEqual([await share('main'), await share('holder'), await share('page_fault')],
    ['1.000', '1.000', '0.333']);
  assert(await frame('[truncated]').isHidden());
  await page.keyboard.press('Escape');
  assert.equal(await share('page_fault'), '0.250');

  await frame('</script>').click();
  assert.match(await frame('</script>').locator('text').textContent(), /^a;b.*<\/script>]]>&.*bf$/);

  // The letter is in holder and in the functions below it, which count once.
  page.once('dialog', (dialog) => dialog.accept('l'));
  await page.keyboard.press('/');
  assert.equal(await page.locator('#search').textContent(), 'l: 75.0%');
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
