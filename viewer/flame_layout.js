// Where the frames of a flame graph go. Rows are laid out as scrolling comes near them.
import { lineage } from './frames.js';

/** @import { Frame } from './frames.js' */

/**
 * @typedef {object} Box
 * @property {Frame} frame
 * @property {number} row
 * @property {number} x
 * @property {number} width
 * @property {number} merged If not 0, it stands for so many narrow children of `frame`.
 * @property {number} weight
 */

/** In pixels. Narrower frames are drawn as one, so that they do not look like self time. */
const NARROWEST = 1;

export class FlameLayout {
  /**
   * @param {Frame} zoomed
   * @param {number} width
   */
  constructor(zoomed, width) {
    this.width = width;
    this.scale = width / zoomed.total;
    /** @type {Box[][]} Each from left to right. */
    this.rows = lineage(zoomed).map((frame, row) => [
      { frame, row, x: 0, width, merged: 0, weight: frame.total },
    ]);
    this.zoomedRow = this.rows.length - 1;
  }

  /**
   * Lays out at least so many rows, if there are that many.
   * @param {number} count
   */
  extend(count) {
    while (this.rows.length < count) {
      /** @type {Box[]} */
      const row = [];
      for (const box of this.rows[this.rows.length - 1])
        if (!box.merged) this.#placeChildren(box, row);
      if (!row.length) return;
      this.rows.push(row);
    }
  }

  /**
   * @param {Box} parent
   * @param {Box[]} boxes
   */
  #placeChildren(parent, boxes) {
    const row = parent.row + 1;
    let { x } = parent;
    let merged = 0;
    let weight = 0;
    for (const frame of parent.frame.children()) {
      const width = frame.total * this.scale;
      if (width < NARROWEST) {
        merged++;
        weight += frame.total;
      } else {
        boxes.push({ frame, row, x, width, merged: 0, weight: frame.total });
        x += width;
      }
    }
    const width = weight * this.scale;
    if (width >= NARROWEST) boxes.push({ frame: parent.frame, row, x, width, merged, weight });
  }

  /**
   * @param {number} row
   * @param {number} x
   */
  boxAt(row, x) {
    return this.rows[row]?.find((box) => x >= box.x && x < box.x + box.width) ?? null;
  }

  /**
   * The frame that an arrow key leads to. At an edge, that is the same one.
   * @param {Box} box
   * @param {'up' | 'down' | 'left' | 'right'} direction
   */
  beside(box, direction) {
    this.extend(box.row + 2);
    const frames = (/** @type {number} */ row) => this.rows[row]?.filter((b) => !b.merged) ?? [];
    if (direction === 'up')
      return frames(box.row - 1).find((other) => other.frame === box.frame.parent) ?? box;
    if (direction === 'down')
      return frames(box.row + 1).find((other) => other.frame.parent === box.frame) ?? box;
    const row = frames(box.row);
    return row[row.indexOf(box) + (direction === 'left' ? -1 : 1)] ?? box;
  }
}
