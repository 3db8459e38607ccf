// Usage: node viewer.mjs PAGE.html
// Each time runs until the frame that shows the result has been painted.
import { Viewer, launchChromium } from '../tests/cli/viewer_driver.mjs';

const RUNS = 5;
const times = new Map();

function note(what, milliseconds) {
  times.set(what, [...(times.get(what) ?? []), milliseconds]);
}

/** Runs in the page. A task that is queued in an animation frame follows that frame's painting. */
function installClock() {
  const painted = () => new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  });
  window.opened = new Promise((resolve) => addEventListener('load', () => resolve(painted())));
  for (const type of ['click', 'input', 'change']) {
    addEventListener(type, (event) => {
      window.took = painted().then((now) => now - event.timeStamp);
    }, true);
  }
}

async function measure(browser, path) {
  const viewer = await Viewer.open(browser, path, { script: installClock });
  const { page } = viewer;
  note('open', await page.evaluate(() => window.opened));
  const timed = async (what, action) => {
    await action();
    note(what, await page.evaluate(() => window.took));
  };
  const zoomInAndOut = async (suffix, row) => {
    await timed(`zoom in${suffix}`, () => viewer.clickFrame(row, 0.0005));
    await timed(`zoom out${suffix}`, () => page.click('#unzoom'));
  };
  await zoomInAndOut('', 4);
  await timed('search', () => page.fill('#search', 'class7'));
  await zoomInAndOut(', with a search', 4);
  await page.fill('#search', '');
  await timed('invert', () => page.click('#inverted'));
  await zoomInAndOut(', inverted', 1);
  await page.click('#top-down');
  await timed('select a range', () => viewer.typeTime('#from', 1));
  await viewer.close();
}

const browser = await launchChromium();
try {
  for (let run = 0; run < RUNS; run++) await measure(browser, process.argv[2]);
  console.log(`Chromium ${browser.version()}, ${RUNS} runs, in milliseconds`.padEnd(52)
    + 'median   worst');
  for (const [what, all] of times) {
    all.sort((a, b) => a - b);
    const figures = [all[RUNS >> 1], all.at(-1)].map((time) => time.toFixed(0).padStart(8));
    console.log(what.padEnd(50) + figures.join(''));
  }
} finally {
  await browser.close();
}
