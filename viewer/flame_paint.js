// Draws the rows of a flame graph that are in sight.
import { themeColor } from './colors.js';
import { counted } from './figures.js';

/** @import { Colors } from './colors.js' */
/** @import { Box, FlameLayout } from './flame_layout.js' */
/** @import { Scene } from './state.js' */

export const FLAME_ROW = 18;
const LABEL_MARGIN = 4;
const NARROWEST_LABELLED = 36;
const MATCH_STRIP = 2;

/**
 * As much of a text as fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} room
 */
function fitted(context, text, room) {
  // No letter is narrower than two pixels, and a name can have thousands.
  let length = Math.min(text.length, Math.ceil(room / 2));
  let { width } = context.measureText(text.slice(0, length));
  if (length === text.length && width <= room) return text;
  let cut;
  do {
    length = Math.min(length - 1, Math.floor((length * room) / width));
    cut = `${text.slice(0, length)}…`;
    ({ width } = context.measureText(cut));
  } while (width > room && length > 1);
  return cut;
}

/**
 * Whole pixels, with a gap to the next box where there is room for one.
 * @param {Box} box
 * @returns {[x: number, y: number, width: number, height: number]}
 */
function boxBounds(box) {
  const left = Math.round(box.x);
  const width = Math.round(box.x + box.width) - left;
  return [left, box.row * FLAME_ROW, width > 2 ? width - 1 : width, FLAME_ROW - 1];
}

export class FlamePainter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Scene} scene
   * @param {Colors} colors
   */
  constructor(context, scene, colors) {
    this.context = context;
    this.scene = scene;
    this.colors = colors;
    this.ink = themeColor('text');
    this.labelInk = themeColor('frame-text');
    this.fadedInk = themeColor('quiet');
    this.mergedFill = themeColor('line');
    this.matchFill = themeColor('match');
    context.font = `12px ${getComputedStyle(document.body).fontFamily}`;
    context.textBaseline = 'middle';
  }

  /**
   * @param {FlameLayout} layout
   * @param {number} top
   * @param {number} height
   */
  paint(layout, top, height) {
    this.context.translate(0, -Math.round(top));
    const first = Math.max(0, Math.floor(top / FLAME_ROW));
    const boxes = layout.rows.slice(first, Math.ceil((top + height) / FLAME_ROW)).flat();
    for (const box of boxes) this.#paintBox(box, box.row < layout.zoomedRow);
    for (const box of boxes)
      if (!box.merged && box.frame.func === this.scene.func) this.outline(box, this.ink, 1);
  }

  /**
   * @param {Box} box
   * @param {boolean} isAboveZoom
   */
  #paintBox(box, isAboveZoom) {
    const { context } = this;
    const { search, matched, dark } = this.scene;
    const { func } = box.frame;
    const isMatch = !box.merged && search?.functions[func];
    const look = isMatch ? 'match' : search || isAboveZoom ? 'faded' : 'plain';
    const [x, y, width, height] = boxBounds(box);
    context.fillStyle = box.merged ? this.mergedFill : this.colors.of(func, dark, look);
    context.fillRect(x, y, width, height);
    if (matched && !box.merged && !isMatch) {
      // Matches can be far below or too narrow to see, so each frame shows its share of them.
      const share = box.frame.sum(matched) / box.weight;
      context.fillStyle = this.matchFill;
      context.fillRect(x, y + height - MATCH_STRIP, Math.ceil(share * width), MATCH_STRIP);
    }
    if (width < NARROWEST_LABELLED) return;
    const label = box.merged
      ? counted(box.merged, 'narrow frame') : this.colors.profile.nameOf(func);
    context.fillStyle = box.merged || look === 'faded' ? this.fadedInk : this.labelInk;
    context.fillText(fitted(context, label, width - 2 * LABEL_MARGIN + 2), x + LABEL_MARGIN,
      y + height / 2 + 0.5);
  }

  /**
   * @param {Box} box
   * @param {string} color
   * @param {number} thickness
   */
  outline(box, color, thickness) {
    const [x, y, width, height] = boxBounds(box);
    this.context.strokeStyle = color;
    this.context.lineWidth = thickness;
    this.context.strokeRect(x + thickness / 2, y + thickness / 2, width - thickness,
      height - thickness);
  }
}
