// The charts of the timeline: what a thread, or all together, did from moment to moment.
import { themeColor } from './colors.js';
import { prepareCanvas } from './dom.js';
import { Role } from './profile.js';

/** @import { View } from './profile.js' */
/** @import { State } from './state.js' */

/** @typedef {{thread: number, samples: number[], weight: number, running: number}} Lane */

/** From the bottom of a bar up. Each is a colour of style.css. */
const LAYERS = ['match', 'user', 'kernel', 'preempted', 'blocked'];
const [MATCH, USER, KERNEL, PREEMPTED, BLOCKED] = LAYERS.keys();
const BAR_WIDTH = 2;

/**
 * The threads that have samples, with those that ran longest first.
 * @param {View} view
 */
export function lanesOf(view) {
  /** @type {Map<number, Lane>} */
  const lanes = new Map();
  for (let sample = 0; sample < view.count; sample++) {
    const thread = view.thread[sample];
    let lane = lanes.get(thread);
    if (!lane) lanes.set(thread, (lane = { thread, samples: [], weight: 0, running: 0 }));
    lane.samples.push(sample);
    lane.weight += view.weight[sample];
    if (view.role[sample] === Role.SAMPLED) lane.running += view.weight[sample];
  }
  return [...lanes.values()].sort((a, b) => b.running - a.running || b.weight - a.weight);
}

export class LanePainter {
  /**
   * @param {State} state
   * @param {number} width
   */
  constructor({ now: scene, profile }, width) {
    this.scene = scene;
    this.isKernel = profile.isKernel;
    this.width = width;
    this.barCount = Math.max(1, Math.floor(width / BAR_WIDTH));
    this.barTime = (scene.visible[1] - scene.visible[0]) / this.barCount;
    this.colors = LAYERS.map(themeColor);
    this.together = this.#addUp(scene.view.time.keys());
    this.peak = 0;
    for (let bar = 0; bar < this.barCount; bar++)
      this.peak = Math.max(this.peak, this.together.reduce((sum, layer) => sum + layer[bar], 0));
  }

  /** @param {number} sample */
  #layerOf(sample) {
    const { view, search } = this.scene;
    const stack = view.stack[sample];
    if (search?.stacks[stack]) return MATCH;
    if (view.role[sample] === Role.BLOCKED) return BLOCKED;
    if (view.role[sample] === Role.PREEMPTED) return PREEMPTED;
    return this.isKernel[view.stacks.func[stack]] ? KERNEL : USER;
  }

  /**
   * The weight in each layer of each bar. Time is spread over the moments that it stands for.
   * @param {Iterable<number>} samples
   */
  #addUp(samples) {
    const { view, visible: [origin] } = this.scene;
    const layers = LAYERS.map(() => new Float64Array(this.barCount));
    for (const sample of samples) {
      const layer = layers[this.#layerOf(sample)];
      const end = (view.time[sample] - origin) / this.barTime;
      if (!view.isTime) {
        if (end >= 0 && end < this.barCount) layer[Math.floor(end)] += view.weight[sample];
        continue;
      }
      const start = end - view.weight[sample] / this.barTime;
      for (let bar = Math.max(0, Math.floor(start)); bar < Math.min(end, this.barCount); bar++)
        layer[bar] += (Math.min(end, bar + 1) - Math.max(start, bar)) * this.barTime;
    }
    return layers;
  }

  /**
   * A thread's bar is full if it was busy throughout. Counts go by the highest bar of all.
   * @param {HTMLCanvasElement} canvas
   * @param {Lane | null} lane Null for all threads together.
   * @param {number} height
   */
  paint(canvas, lane, height) {
    const layers = lane ? this.#addUp(lane.samples) : this.together;
    const busy = this.scene.view.isTime ? this.barTime : 0;
    const full = (lane && busy) || Math.max(this.peak, busy);
    const context = prepareCanvas(canvas, this.width, height);
    const edge = (/** @type {number} */ bar) => Math.round((bar * this.width) / this.barCount);
    const tops = new Float64Array(this.barCount).fill(height);
    layers.forEach((layer, index) => {
      context.fillStyle = this.colors[index];
      layer.forEach((weight, bar) => {
        if (!weight) return;
        // A lone sample in a long recording must still show.
        const size = Math.max((weight / full) * height, tops[bar] === height ? 1 : 0);
        tops[bar] -= size;
        context.fillRect(edge(bar), tops[bar], edge(bar + 1) - edge(bar), size);
      });
    });
  }
}
