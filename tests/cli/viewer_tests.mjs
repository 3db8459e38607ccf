// Run by test_viewer.py, in a folder with the pages. The numbers follow from its recordings.
// Every test also fails if the page logs anything, throws, or makes a request.
import { deepEqual, equal, match, notDeepEqual, ok } from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';

import { Viewer, launchChromium } from './viewer_driver.mjs';

const browser = await launchChromium();
const context = await browser.newContext({ offline: true });
after(() => browser.close());

function testPage(name, title, body, options) {
  test(title, async () => {
    const viewer = await Viewer.open(context, `${name}.html`, options);
    await body(viewer, viewer.page);
    await viewer.close();
  });
}

const functionNames = async (viewer) => (await viewer.rows('#functions')).map((row) => row[4]);

testPage('shop', 'zooming gives a frame the whole width, and keeps its share', async (viewer) => {
  equal(await viewer.text('#frame'), 'all 100.0% · 1.25 s in 1,250 samples');
  deepEqual(await viewer.hoverFrame(2, 0.5),
    ['parse', '32.0% · 400 ms in 400 samples', 'self 8.0% · program']);
  equal(await viewer.hoverFrame(3, 0.68), null);
  equal((await viewer.pixel('#flame-canvas', 0.68, 0.7))[3], 0);

  await viewer.clickFrame(2, 0.5);
  equal(await viewer.text('#frame'), 'parse 32.0% · 400 ms in 400 samples');
  deepEqual(await viewer.hoverFrame(3, 0.74),
    ['read', '24.0% · 300 ms in 300 samples', 'self 24.0% · 75.0% of the zoom · libc.so']);
  equal(await viewer.hoverFrame(3, 0.76), null);
  equal((await viewer.pixel('#flame-canvas', 0.74, 0.87))[3], 255);
  equal((await viewer.pixel('#flame-canvas', 0.76, 0.87))[3], 0);
  await viewer.clickFrame(1, 0.9);
  equal(await viewer.text('#frame'), 'main 80.0% · 1.00 s in 1,000 samples');

  await viewer.press('i');
  deepEqual((await viewer.hoverFrame(1, 0.59)).slice(0, 2),
    ['hash', '60.0% · 750 ms in 750 samples']);
  await viewer.clickFrame(2, 0.5);
  equal(await viewer.text('#frame'), 'start 20.0% · 250 ms in 250 samples');
});

testPage('shop', 'a search counts each stack once', async (viewer, page) => {
  const plain = await viewer.pixel('#flame-canvas', 0.3, 0.5);
  for (const [query, expected] of [
    ['walk', '40.0% matched · 500 ms in 500 samples'],
    ['/^(walk|hash)$/', '60.0% matched · 750 ms in 750 samples'],
    ['r[]', '8.0% matched · 100 ms in 100 samples'],
    ['Walk', 'No match'],
    ['/(/', 'Not a regular expression'],
    ['has', '60.0% matched · 750 ms in 750 samples'],
  ]) {
    await page.fill('#search', query);
    equal(await viewer.text('#matches'), expected);
  }
  deepEqual(await functionNames(viewer), ['hash']);
  notDeepEqual(await viewer.pixel('#flame-canvas', 0.3, 0.5), plain);
  await viewer.clickFrame(1, 0.5);
  equal(await viewer.text('#matches'), '60.0% matched · 750 ms in 750 samples · 50.0% of the zoom');
  await page.press('#search', 'Enter');
  equal(await viewer.text('#frame'), 'hash 24.0% · 300 ms in 300 samples');
});

testPage('shop', 'a range and a choice of threads narrow every number', async (viewer, page) => {
  await viewer.dragTimeline('#threads-1 canvas', 0.6, 0.25);
  const [from, to] = await Promise.all(['#from', '#to'].map((box) => page.inputValue(box)));
  ok(Math.abs(from - 0.25) < 0.002 && Math.abs(to - 0.6) < 0.002, `${from} to ${to}`);
  const before = (seconds) => Math.ceil(Math.round(seconds * 1e4) / 10 - 0.5);
  const count = before(to) - before(from) + before(to) - 500;
  equal(await viewer.text('#frame'), `all 100.0% · ${count} ms in ${count} samples`);

  await viewer.typeTime('#from', 0.35);
  await viewer.typeTime('#to', 0.6);
  await page.fill('#search', 'hash');
  equal(await viewer.text('#matches'), '85.7% matched · 300 ms in 300 samples');
  await page.click('#threads .name:text-is("shop")');
  equal(await viewer.text('#matches'), '80.0% matched · 200 ms in 200 samples');
  deepEqual(await viewer.rows('#functions'),
    [['80.0%', '200 ms', '80.0%', '200 ms', 'hash', 'program']]);
  await page.click('#threads .name:text-is("worker")', { modifiers: ['Shift'] });
  equal(await viewer.text('#frame'), 'all 100.0% · 350 ms in 350 samples');

  await page.click('#magnify');
  await viewer.dragTimeline('#overview', 0.65, 1);
  match(await viewer.text('#matches'), /^100.0% matched · 17[4-7] ms/);
  await viewer.typeTime('#from', 2);
  equal(await page.locator('#to:invalid').count(), 1);
  await viewer.typeTime('#to', 3);
  equal(await viewer.text('#empty'), 'There are no samples in this selection.');
  await page.click('#whole');
  equal(await viewer.text('#frame'), 'all 100.0% · 1.25 s in 1,250 samples');
});

testPage('shop', 'the table sorts, and has callers and callees', async (viewer, page) => {
  deepEqual((await viewer.rows('#functions'))[0],
    ['60.0%', '750 ms', '60.0%', '750 ms', 'hash', 'program']);
  deepEqual(await viewer.rows('#callers'),
    [['40.0%', '500 ms', 'walk'], ['20.0%', '250 ms', 'start']]);
  await page.click('#callers :text-is("walk")');
  equal(await viewer.text('#chosen-figures'), 'self 0.0% · total 40.0%');
  deepEqual(await viewer.rows('#callers'),
    [['40.0%', '500 ms', 'main'], ['24.0%', '300 ms', 'walk']]);
  deepEqual(await viewer.rows('#callees'),
    [['40.0%', '500 ms', 'hash'], ['24.0%', '300 ms', 'walk']]);
  await page.click('[data-sort=total]');
  deepEqual((await functionNames(viewer)).slice(0, 4), ['main', 'hash', 'walk', 'parse']);
  await page.click('[data-sort=name]');
  await page.click('[data-sort=name]');
  deepEqual((await functionNames(viewer)).slice(0, 3), ['walk', 'start', 'read']);

  await page.selectOption('#event', 'page-faults');
  deepEqual((await viewer.rows('#functions')).at(-1),
    ['80.0%', '1,600', '80.0%', '1,600', 'fault', '[kernel]']);
});

testPage('shop', 'the keyboard is enough, in a narrow window too', async (viewer, page) => {
  equal(await page.$eval('html', (html) => html.scrollWidth - html.clientWidth), 0);
  await viewer.press('ArrowDown', 'ArrowDown', 'ArrowRight', 'Enter');
  equal(await viewer.text('#frame'), 'parse 32.0% · 400 ms in 400 samples');
  await viewer.press('Backspace');
  match(await viewer.text('#frame'), /^main /);
  await viewer.press('/', 'i', 'n', 'Escape', 'Escape');
  match(await viewer.text('#frame'), /^all /);
  await page.focus('[data-sort=name]');
  await viewer.press('Tab', 'Home', 'ArrowDown', 'Enter');
  equal(await viewer.text('#chosen'), 'read');

  const light = await viewer.pixel('#flame-canvas', 0.7, 0.3);
  await viewer.press('t');
  ok((await viewer.pixel('#flame-canvas', 0.7, 0.3))[1] < light[1] - 15);
  await viewer.press('?');
  ok(await page.isVisible('#help'));
}, { width: 380, height: 700 });

testPage('waits', 'a range cuts waits, and shares go by time', async (viewer, page) => {
  equal(await viewer.text('#frame'), 'all 100.0% · 1.00 s');
  deepEqual((await viewer.rows('#functions'))[0].slice(0, 5),
    ['60.0%', '600 ms', '60.0%', '600 ms', 'sleep']);
  const states = await Promise.all([0.1, 0.5, 0.9].map((x) => viewer.pixel('#overview', x, 0.5)));
  equal(new Set(states.map(String)).size, 3);
  await viewer.typeTime('#from', 0.1005);
  await viewer.typeTime('#to', 0.85);
  equal(await viewer.text('#frame'), 'all 100.0% · 750 ms');
  await page.click('#views [value=off-cpu]');
  equal(await viewer.text('#frame'), 'all 100.0% · 650 ms');
  await viewer.typeTime('#from', 0.65);
  deepEqual((await viewer.rows('#functions')).slice(0, 2).map((row) => row.slice(2, 5)),
    [['75.0%', '150 ms', 'sleep'], ['25.0%', '50.0 ms', '[preempted]']]);
  await page.click('#whole');
  await page.click('#views [value=cpu]');
  equal(await viewer.text('#frame'), 'all 100.0% · 200 ms in 200 samples');
});

testPage('hostile', 'hostile names stay text', async (viewer, page) => {
  const names = JSON.parse(readFileSync('hostile.json', 'utf8'));
  deepEqual(await functionNames(viewer), names);
  deepEqual(await page.locator('#event option').allTextContents(), names);
  deepEqual((await page.locator('#facts dd').allTextContents()).slice(-names.length), names);
  deepEqual((await viewer.rows('#threads')).slice(0, 4).map(([name]) => name), names.slice(0, 4));
  for (const [index, name] of names.entries())
    equal((await viewer.hoverFrame(1, (index + 0.5) / names.length))[0], name);
  equal(await page.title(), `${names.join('')} – Ringtail`);
  equal(await page.locator('script, img').count(), 1);

  // The page's own file stands in for the network, so that a faulty policy sends nothing anywhere.
  equal(await page.evaluate(() => new Promise((resolve) => {
    addEventListener('securitypolicyviolation', (event) => resolve(event.effectiveDirective));
    fetch(location.href).catch(() => setTimeout(resolve, 10000));
  })), 'connect-src');
  viewer.faults = viewer.faults.filter((fault) => !fault.includes('Content Security Policy'));
});

testPage('crowd', 'thousands of threads and frames can all be reached', async (viewer, page) => {
  equal(await viewer.text('#quality'), '99.9% whole stacks 1,234 lost 25.0% not sampled');
  equal(await page.getAttribute('.gap', 'title'), '1,234 records lost here');
  await page.click('#quality');
  match(await viewer.text('#facts'), /Truncated 1: deeper than the copy of the stack/);
  await viewer.press('Escape');
  deepEqual((await viewer.hoverFrame(1, 0.6)).slice(0, 2),
    ['3,000 frames too narrow to draw', '75.0% · 3.00 s']);
  await viewer.clickFrame(1, 0.6);
  match(await viewer.text('#frame'), /^task\d+ <0.1% · 1.00 ms in 1 sample$/);
  await page.fill('#search', 'bottom');
  await viewer.press('Enter');
  equal(await viewer.text('#frame'), 'bottom 25.0% · 1.00 s in 1 sample');
  ok(await page.$eval('#flame', (flame) => flame.scrollTop) > 29000 * 18);
  await viewer.press('Escape', 'Escape');
  await page.press('#threads .rows', 'End');
  await viewer.press('Enter');
  deepEqual(await functionNames(viewer), ['task2999']);
});

testPage('real', 'a real recording has the figures of `report`', async (viewer) => {
  // The column before the function's is for the recording's follower.
  const layout = /^ +(\S+%) +(\S+%) +(\S+ \S*s) +\S+ +(.*?) {2,}(\S+)$/gm;
  const lines = readFileSync('real.txt', 'utf8').matchAll(layout);
  const reported = [...lines].map((line) => line.slice(1).join(' '));
  const shown = (await viewer.rows('#functions')).filter((row) => row[1] !== '0 ms');
  ok(shown.length >= 3);
  for (const [self, time, total, , name, module] of shown)
    ok(reported.includes([self, total, time, name, module].join(' ')), `${name} in ${reported}`);
});

testPage('folded', 'folded text has no timeline', async (viewer, page) => {
  ok(await page.isHidden('#timeline'));
  match(await viewer.text('#frame'), /^all 100.0% · 4,000,000( samples)?$/);
  deepEqual((await viewer.rows('#functions'))[0].slice(0, 5),
    ['75.0%', '3.00 M', '75.0%', '3.00 M', 'hash']);
});

testPage('empty', 'a recording without samples says so', async (viewer, page) => {
  equal(await viewer.text('#empty'), 'There are no samples.');
  ok(await page.isHidden('#timeline'));
  await viewer.press('ArrowDown', 'Enter', 'i', '/', 'x', 'Enter');
  equal(await viewer.text('#matches'), 'No match');
});

testPage('cut', 'a page that was cut short says so', async (viewer) => {
  match(await viewer.text('#notice'), /cannot be shown/);
  match(viewer.faults.pop(), /JSON/);
});
