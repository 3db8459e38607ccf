// Uses the HTML page as a person does, with the mouse and the keyboard, and reads what it shows.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { chromium } from 'playwright-core';

const FLAME_ROW = 18;

export function launchChromium() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = places.find(existsSync);
  assert(executablePath, 'there is no chromium on PATH');
  return chromium.launch({
    executablePath,
    // Scroll bars take room, and the timeline has to allow for that.
    ignoreDefaultArgs: ['--hide-scrollbars'],
    args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
      '--disable-component-update', '--disable-sync'],
  });
}

export class Viewer {
  /** Whatever a page that is sound and self-contained never does. */
  faults = [];

  /** `browser` may also be a context. `script` runs in the page before the page's own. */
  static async open(browser, path, { script, width = 1400, height = 900 } = {}) {
    const viewer = new Viewer();
    const address = pathToFileURL(path).href;
    const page = (viewer.page = await browser.newPage());
    page.on('console', (message) => viewer.faults.push(`console: ${message.text()}`));
    page.on('pageerror', (error) => viewer.faults.push(`error: ${error.stack}`));
    page.on('request', (request) => {
      if (request.url() !== address) viewer.faults.push(`request: ${request.url()}`);
    });
    if (script) await page.addInitScript(script);
    await page.setViewportSize({ width, height });
    await page.goto(address);
    return viewer;
  }

  async close() {
    await this.page.close();
    assert.deepEqual(this.faults, []);
  }

  async text(selector) {
    return (await this.page.innerText(selector)).replace(/\s+/g, ' ').trim();
  }

  /** The cells of the rows in sight. */
  rows(list) {
    return this.page.$$eval(`${list} .row`, (rows) => rows.map((row) =>
      [...row.querySelectorAll('span:not(.label)')].map((cell) => cell.textContent)));
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Row 0 is the root, and `along` runs from 0 to 1. */
  async #framePoint(row, along) {
    const { x, y, width } = await this.page.locator('#flame-canvas').boundingBox();
    return [x + Math.ceil(along * width), y + (row + 0.5) * FLAME_ROW];
  }

  async clickFrame(row, along) {
    await this.page.mouse.click(...await this.#framePoint(row, along));
  }

  /** The tooltip's lines, or null where there is no frame. */
  async hoverFrame(row, along) {
    await this.page.mouse.move(...await this.#framePoint(row, along));
    if (await this.page.isHidden('#tip')) return null;
    return this.page.locator('#tip > div').allTextContents();
  }

  /** The red, green, blue and alpha of a point, both of whose coordinates run from 0 to 1. */
  pixel(selector, x, y) {
    return this.page.$eval(selector, (canvas, at) => {
      // Chromium remarks on a canvas that is read more than once.
      const context = new OffscreenCanvas(1, 1).getContext('2d');
      const { width, height } = canvas;
      context.drawImage(canvas, -Math.floor(at.x * width), -Math.floor(at.y * height));
      return [...context.getImageData(0, 0, 1, 1).data];
    }, { x, y });
  }

  async dragTimeline(track, from, to) {
    const { x, y, width, height } = await this.page.locator(track).boundingBox();
    await this.page.mouse.move(x + from * width, y + height / 2);
    await this.page.mouse.down();
    await this.page.mouse.move(x + to * width, y + height / 2, { steps: 2 });
    await this.page.mouse.up();
  }

  async typeTime(box, seconds) {
    await this.page.fill(box, String(seconds));
    await this.press('Enter');
  }
}
