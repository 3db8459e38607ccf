// The timeline: its axis, a lane for each thread, and the choice of threads and of a range.
import { byId, clamp, element, followDrag, inputById } from './dom.js';
import { asWeight, counted } from './figures.js';
import { LanePainter, lanesOf } from './lanes.js';
import { List } from './list.js';

/** @import { Lane } from './lanes.js' */
/** @import { Changed, State } from './state.js' */

const LANE_HEIGHT = 18;
const OVERVIEW_HEIGHT = 30;
/** In pixels, as are the two above. */
const TICK_DISTANCE = 70;
const SHORTEST_DRAG = 3;

/**
 * The least of 1, 2, 5, 10, 20 and so on that is no less than `least`.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export class Timeline {
  #axis = byId('axis');
  /** @type {Lane[]} */
  #lanes = [];

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.painter = new LanePainter(state, 0);
    /** @type {List<Lane>} */
    this.list = new List(byId('threads'), (lane) => this.#row(lane),
      (lane, event) => this.#chooseThread(lane.thread, event));
    this.#listen();
    state.watch((changed) => this.#update(changed));
  }

  #listen() {
    const { state } = this;
    byId('threads').addEventListener('pointerdown', (event) => this.#startDrag(event));
    byId('all-threads').addEventListener('click', () => state.set({ threads: new Set() }));
    byId('magnify').addEventListener('click', () =>
      state.set({ visible: state.now.range ?? state.now.visible }));
    byId('whole').addEventListener('click', () =>
      state.set({ range: null, visible: state.profile.extent }));
    for (const id of ['from', 'to']) byId(id).addEventListener('change', () => this.#readRange());
    new ResizeObserver(() => {
      if (this.#axis.clientWidth !== this.painter.width) this.#draw();
    }).observe(this.#axis);
  }

  /** @param {Changed} changed */
  #update(changed) {
    const { view, threads } = this.state.now;
    if (changed('view')) {
      this.#lanes = lanesOf(view);
      // Without times there are still threads to choose from.
      byId('timeline').hidden = !view.hasTimes && this.#lanes.length < 2;
      byId('timeline').classList.toggle('timeless', !view.hasTimes);
      byId('states').dataset.view = view.kind;
      this.list.show(this.#lanes);
    }
    if (changed('view', 'visible', 'search', 'dark')) this.#draw();
    else if (changed('threads')) this.list.show();
    if (changed('range', 'visible')) this.#showRange();
    const all = counted(this.#lanes.length, 'thread');
    byId('all-threads').textContent = threads.size ? `Show all ${all}` : all;
    inputById('all-threads').disabled = !threads.size;
  }

  #draw() {
    this.painter = new LanePainter(this.state, this.#axis.clientWidth);
    this.painter.paint(/** @type {HTMLCanvasElement} */ (byId('overview')), null, OVERVIEW_HEIGHT);
    this.#axis.replaceChildren(...this.#ticks(), ...this.#gaps());
    this.list.show();
  }

  /**
   * How far along the timeline a moment is, from 0 to 1.
   * @param {number} time
   */
  #along(time) {
    const [from, to] = this.state.now.visible;
    return clamp((time - from) / (to - from), 0, 1);
  }

  #ticks() {
    const [from, to] = this.state.now.visible;
    const { width } = this.painter;
    const step = roundStep(((to - from) * TICK_DISTANCE) / Math.max(width, 1));
    const [size, unit] = to < 1e9 ? [1e6, 'ms'] : [1e9, 's'];
    const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
      const hasRoom = (1 - this.#along(time)) * width > TICK_DISTANCE / 2;
      const label = hasRoom ? `${(time / size).toFixed(digits)} ${unit}` : '';
      const tick = element('span', 'tick', label);
      tick.style.left = `${100 * this.#along(time)}%`;
      ticks.push(tick);
    }
    return ticks;
  }

  /** A mark at each pixel where records were lost. */
  #gaps() {
    const [from, to] = this.state.now.visible;
    /** @type {Map<number, number>} */
    const lost = new Map();
    for (const { time, count } of this.state.profile.quality.gaps) {
      const x = Math.floor(this.#along(time) * this.painter.width);
      if (time >= from && time <= to) lost.set(x, (lost.get(x) ?? 0) + count);
    }
    return [...lost].map(([x, count]) => {
      const mark = element('span', 'gap');
      mark.style.left = `${x}px`;
      mark.title = `${counted(count, 'record')} lost here`;
      return mark;
    });
  }

  /** @param {Lane} lane */
  #row(lane) {
    const { threads, view } = this.state.now;
    const { pid, tid, names } = this.state.profile.threads[lane.thread];
    const label = element('span', 'label', element('span', 'name', names[names.length - 1]),
      element('span', 'quiet', tid > 0 ? String(tid) : ''),
      element('span', 'weight quiet', asWeight(view, lane.weight)));
    label.title = names.join(', then ') + (tid > 0 ? `\nthread ${tid} of process ${pid}` : '');
    const canvas = element('canvas', 'track');
    this.painter.paint(canvas, lane, LANE_HEIGHT);
    const isLeftOut = threads.size && !threads.has(lane.thread);
    const row = element('div', isLeftOut ? 'left-out' : '', label, canvas);
    row.ariaSelected = String(threads.has(lane.thread));
    return row;
  }

  /**
   * @param {number} thread
   * @param {MouseEvent | KeyboardEvent} event
   */
  #chooseThread(thread, event) {
    const before = this.state.now.threads;
    const adds = event.shiftKey || event.ctrlKey || event.metaKey;
    const threads = new Set(adds || (before.size === 1 && before.has(thread)) ? before : []);
    if (!threads.delete(thread)) threads.add(thread);
    this.state.set({ threads });
  }

  /**
   * A drag selects a range, and a click gives it up.
   * @param {PointerEvent} down
   */
  #startDrag(down) {
    const { left, width } = this.#axis.getBoundingClientRect();
    if (down.button !== 0 || !width || down.clientX < left || down.clientX > left + width) return;
    const [from, to] = this.state.now.visible;
    // Round times read well, and are what the boxes show.
    const step = 10 ** Math.floor(Math.log10(Math.max((to - from) / width, 1)));
    const timeAt = (/** @type {number} */ x, /** @type {(x: number) => number} */ round) =>
      round((from + clamp((x - left) / width, 0, 1) * (to - from)) / step) * step;
    this.state.set({ range: null });
    followDrag(byId('threads'), down, ({ clientX }) => {
      const start = timeAt(Math.min(down.clientX, clientX), Math.floor);
      const end = timeAt(Math.max(down.clientX, clientX), Math.ceil);
      const isDrag = Math.abs(clientX - down.clientX) >= SHORTEST_DRAG && start < end;
      this.state.set({ range: isDrag ? [start, end] : null });
    });
  }

  #readRange() {
    const { extent } = this.state.profile;
    const typed = [inputById('from').valueAsNumber, inputById('to').valueAsNumber];
    const [from, to] = typed.map((seconds, at) =>
      (Number.isNaN(seconds) ? extent[at] : Math.round(seconds * 1e9)));
    inputById('to').setCustomValidity(from < to ? '' : 'The end must come after the start.');
    if (from < to) this.state.set({ range: typed.every(Number.isNaN) ? null : [from, to] });
  }

  #showRange() {
    const { profile: { extent }, now: { range, visible } } = this.state;
    ['from', 'to'].forEach((id, at) => {
      inputById(id).value = range && range[at] !== extent[at] ? String(range[at] / 1e9) : '';
      inputById(id).placeholder = String(Number((extent[at] / 1e9).toPrecision(4)));
      if (range) byId('curtains').style.setProperty(`--${id}`, `${100 * this.#along(range[at])}%`);
    });
    inputById('to').setCustomValidity('');
    byId('curtains').hidden = !range;
    inputById('magnify').disabled = !range || range === visible;
    inputById('whole').disabled = !range && visible === extent;
  }
}
