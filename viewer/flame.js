// The flame graph: scrolling, pointing, zooming, and the words about a frame.
import { themeColor } from './colors.js';
import { byId, clamp, dispatchKey, element, prepareCanvas, swatch } from './dom.js';
import { asAmount, asShare, asWeight, counted } from './figures.js';
import { FlameLayout } from './flame_layout.js';
import { FLAME_ROW, FlamePainter } from './flame_paint.js';
import { pathTo } from './frames.js';

/** @import { Colors } from './colors.js' */
/** @import { Box } from './flame_layout.js' */
/** @import { Changed, State } from './state.js' */

/** How many rows are laid out below those in sight, to give the scroll bar its length. */
const ROWS_AHEAD = 40;

export class Flame {
  #scroller = byId('flame');
  #canvas = /** @type {HTMLCanvasElement} */ (byId('flame-canvas'));
  #tip = byId('tip');
  /** @type {Box | null} */
  #hovered = null;
  /** @type {Box | null} Where the arrow keys have led. */
  #cursor = null;

  /**
   * @param {State} state
   * @param {Colors} colors
   */
  constructor(state, colors) {
    this.state = state;
    this.colors = colors;
    this.layout = new FlameLayout(state.now.zoomed, this.#scroller.clientWidth);
    this.#listen();
    state.watch((changed) => this.#update(changed));
  }

  #listen() {
    this.#canvas.addEventListener('pointermove', (event) => this.#hover(event));
    this.#canvas.addEventListener('pointerleave', () => this.#hover(null));
    this.#canvas.addEventListener('click', (event) => {
      // The first click of two has already put another frame under the pointer.
      if (event.detail < 2) this.#zoom(this.#boxUnder(event));
    });
    this.#scroller.addEventListener('scroll', () => this.#draw());
    this.#scroller.addEventListener('wheel', () => this.#hover(null), { passive: true });
    this.#scroller.addEventListener('keydown', (event) => dispatchKey(event, {
      ArrowUp: () => this.#move('up'),
      ArrowDown: () => this.#move('down'),
      ArrowLeft: () => this.#move('left'),
      ArrowRight: () => this.#move('right'),
      Enter: () => this.#zoom(this.#cursor),
      Backspace: () => this.#zoom(this.layout.rows[this.layout.zoomedRow - 1]?.[0]),
    }));
    byId('unzoom').addEventListener('click', () => this.state.set({ zoom: [], func: null }));
    new ResizeObserver(() => {
      if (this.layout.width !== this.#scroller.clientWidth) this.#layOut();
      this.#draw();
    }).observe(this.#scroller);
  }

  /** @param {Changed} changed */
  #update(changed) {
    const { dark, slice, view } = this.state.now;
    if (changed('zoomed')) {
      this.#layOut();
      this.#scrollToZoom(changed('inverted', 'zoom'));
      byId('unzoom').hidden = this.layout.zoomedRow === 0;
      byId('empty').hidden = slice.weight > 0;
      byId('empty').textContent = `There are no samples${view.count ? ' in this selection' : ''}.`;
    }
    if (changed('dark')) {
      byId('legend').replaceChildren(...this.colors.key(dark).map(([label, color]) =>
        element('span', '', swatch(color), label)));
    }
    if (changed('zoomed', 'search', 'func', 'dark')) this.#draw();
  }

  #layOut() {
    this.layout = new FlameLayout(this.state.now.zoomed, this.#scroller.clientWidth);
    this.#hovered = this.#cursor = null;
    this.#tip.hidden = true;
    this.#describeCursor();
  }

  /**
   * Leaves room for what is below the zoomed frame, without moving one that has enough.
   * @param {boolean} wasAsked
   */
  #scrollToZoom(wasAsked) {
    const y = this.layout.zoomedRow * FLAME_ROW;
    const { scrollTop, clientHeight } = this.#scroller;
    if (!wasAsked || (y >= scrollTop && y < scrollTop + clientHeight / 2)) return;
    const top = Math.max(0, y - 3 * FLAME_ROW);
    this.#reach(top);
    this.#scroller.scrollTop = top;
  }

  /**
   * Makes it possible to scroll to `top`, as far as the graph goes.
   * @param {number} top
   */
  #reach(top) {
    this.layout.extend((top + this.#scroller.clientHeight) / FLAME_ROW + ROWS_AHEAD);
    byId('flame-extent').style.height = `${this.layout.rows.length * FLAME_ROW}px`;
  }

  #draw() {
    this.#reach(this.#scroller.scrollTop);
    const { scrollTop, clientWidth, clientHeight } = this.#scroller;
    const height = Math.min(clientHeight, this.layout.rows.length * FLAME_ROW);
    const context = prepareCanvas(this.#canvas, clientWidth, height);
    if (!this.state.now.slice.weight) return;
    const painter = new FlamePainter(context, this.state.now, this.colors);
    painter.paint(this.layout, scrollTop, height);
    if (this.#hovered) painter.outline(this.#hovered, painter.ink, 1);
    if (this.#cursor) painter.outline(this.#cursor, themeColor('accent'), 2);
  }

  /** @param {MouseEvent} event */
  #boxUnder(event) {
    const row = Math.floor((event.offsetY + this.#scroller.scrollTop) / FLAME_ROW);
    return this.state.now.slice.weight ? this.layout.boxAt(row, event.offsetX) : null;
  }

  /** @param {Box | null | undefined} box */
  #zoom(box) {
    if (!box) return;
    const zoom = pathTo((box.merged && box.frame.children().at(-box.merged)) || box.frame);
    this.state.set({ zoom, func: zoom.at(-1) ?? null });
  }

  /** @param {'up' | 'down' | 'left' | 'right'} direction */
  #move(direction) {
    const { rows, zoomedRow } = this.layout;
    this.#cursor = this.layout.beside(this.#cursor ?? rows[zoomedRow][0], direction);
    const y = this.#cursor.row * FLAME_ROW;
    const { scrollTop, clientHeight } = this.#scroller;
    this.#scroller.scrollTop = clamp(scrollTop, y + FLAME_ROW - clientHeight, y);
    this.#describeCursor();
    this.#draw();
  }

  /** @param {PointerEvent | null} event */
  #hover(event) {
    const box = event && this.#boxUnder(event);
    if (box !== this.#hovered) {
      this.#hovered = box;
      this.#canvas.style.cursor = box ? 'pointer' : '';
      this.#tip.hidden = !box;
      if (box) this.#tip.replaceChildren(...this.#tipLines(box));
      this.#draw();
    }
    if (!box || !event) return;
    const { offsetWidth, offsetHeight } = this.#tip;
    const below = event.clientY + 18;
    const top = below + offsetHeight > innerHeight ? event.clientY - offsetHeight - 8 : below;
    this.#tip.style.left = `${clamp(event.clientX + 12, 4, innerWidth - offsetWidth - 20)}px`;
    this.#tip.style.top = `${top}px`;
  }

  /** @param {Box} box */
  #figures({ frame, merged, weight }) {
    const { view, slice } = this.state.now;
    const amount = merged
      ? asWeight(view, weight) : asAmount(view, weight, frame.sum(slice.samples));
    return `${asShare(weight, slice.weight)} · ${amount}`;
  }

  /** @param {Box} box */
  #tipLines(box) {
    const { profile, now } = this.state;
    const { frame, merged, weight } = box;
    const name = merged
      ? `${counted(merged, 'frame')} too narrow to draw` : profile.nameOf(frame.func);
    const notes = merged ? ['click for the widest'] : [];
    if (!merged && !now.inverted && frame.parent) {
      const self = frame.children().reduce((rest, child) => rest - child.total, weight);
      notes.push(`self ${asShare(self, now.slice.weight)}`);
    }
    if (now.zoomed.parent && box.row > this.layout.zoomedRow)
      notes.push(`${asShare(weight, now.zoomed.total)} of the zoom`);
    if (!merged && now.matched) notes.push(`${asShare(frame.sum(now.matched), weight)} matched`);
    if (!merged && profile.modules[frame.func]) notes.push(profile.modules[frame.func]);
    return [
      element('div', 'name', name),
      element('div', '', this.#figures(box)),
      element('div', 'quiet', notes.join(' · ')),
    ];
  }

  #describeCursor() {
    const box = this.#cursor ?? this.layout.rows[this.layout.zoomedRow][0];
    byId('frame-name').textContent = this.state.profile.nameOf(box.frame.func);
    byId('frame-figures').textContent = this.#figures(box);
  }
}
