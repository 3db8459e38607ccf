// What each stack and each function weighs, in the chosen threads and range of time.
import { Role } from './profile.js';

/** @import { Range, Stacks, View } from './profile.js' */

/** @typedef {{func: number, weight: number}} Neighbour */

/** A number for each stack: its own, and with all the stacks below it. */
export class Amounts {
  /** @type {Float64Array | undefined} */
  #total;

  /** @param {Stacks} stacks */
  constructor(stacks) {
    this.stacks = stacks;
    this.self = new Float64Array(stacks.count);
  }

  /** `self` must not change once this has been read. */
  get total() {
    if (this.#total) return this.#total;
    const { count, parent } = this.stacks;
    const total = this.self.slice();
    for (let stack = count - 1; stack > 0; stack--) total[parent[stack]] += total[stack];
    return (this.#total = total);
  }

  /** @param {Uint8Array} marks 1 for each stack to keep, and 0 for the others. */
  only(marks) {
    const kept = new Amounts(this.stacks);
    for (let stack = 0; stack < marks.length; stack++)
      if (marks[stack]) kept.self[stack] = this.self[stack];
    return kept;
  }
}

export class Slice {
  /**
   * @param {View} view
   * @param {number} functionCount
   * @param {Range | null} range It has its start, and not its end.
   * @param {Set<number>} threads Empty for all.
   */
  constructor(view, functionCount, range, threads) {
    this.stacks = view.stacks;
    this.weights = new Amounts(view.stacks);
    this.samples = new Amounts(view.stacks);
    this.#addSamples(view, range ?? [-Infinity, Infinity], threads);
    this.weight = this.weights.total[0];
    this.functionSelf = new Float64Array(functionCount);
    this.functionTotal = new Float64Array(functionCount);
    this.#addFunctions();
  }

  /**
   * @param {View} view
   * @param {Range} range
   * @param {Set<number>} threads
   */
  #addSamples(view, [from, to], threads) {
    for (let sample = 0; sample < view.count; sample++) {
      if (threads.size && !threads.has(view.thread[sample])) continue;
      const time = view.time[sample];
      let weight = view.weight[sample];
      if (view.role[sample] !== Role.SAMPLED) {
        weight = Math.min(time, to) - Math.max(time - weight, from);
        if (weight <= 0) continue;
      } else if (time < from || time >= to) {
        continue;
      }
      this.weights.self[view.stack[sample]] += weight;
      this.samples.self[view.stack[sample]] += view.multiple[sample];
    }
  }

  #addFunctions() {
    const { count, func, end } = this.stacks;
    const { self, total } = this.weights;
    // A recursive function counts once in each stack: not again before its outer call's end.
    const countedUntil = new Int32Array(this.functionTotal.length);
    for (let stack = 1; stack < count; stack++) {
      this.functionSelf[func[stack]] += self[stack];
      if (stack < countedUntil[func[stack]]) continue;
      countedUntil[func[stack]] = end[stack];
      this.functionTotal[func[stack]] += total[stack];
    }
  }

  /**
   * The stacks that end in a call to a function, or in a call from it, in depth-first order.
   * @param {number} target
   * @param {'callers' | 'callees'} side
   */
  #calls(target, side) {
    const { func, parent, end } = this.stacks;
    const calls = [];
    for (let stack = 0; (stack = func.indexOf(target, stack + 1)) > 0;) {
      if (side === 'callees')
        for (let child = stack + 1; child < end[stack]; child = end[child]) calls.push(child);
      else if (parent[stack]) calls.push(stack);
    }
    return Int32Array.from(calls).sort();
  }

  /**
   * The direct callers or callees of a function, heaviest first. A call counts once in a stack.
   * @param {number} target
   * @param {'callers' | 'callees'} side
   * @returns {Neighbour[]}
   */
  neighbours(target, side) {
    const { func, parent, end } = this.stacks;
    const { total } = this.weights;
    /** @type {Map<number, Neighbour & {until: number}>} */
    const found = new Map();
    for (const stack of this.#calls(target, side)) {
      if (!total[stack]) continue;
      const other = func[side === 'callers' ? parent[stack] : stack];
      const neighbour = found.get(other) ?? { func: other, weight: 0, until: 0 };
      if (stack < neighbour.until) continue;
      neighbour.until = end[stack];
      neighbour.weight += total[stack];
      found.set(other, neighbour);
    }
    return [...found.values()].sort((a, b) => b.weight - a.weight);
  }

  /**
   * The functions on the way to the widest frame that passes a test. Null if there is none.
   * @param {(func: number) => boolean} test
   * @param {boolean} inverted
   */
  widestPath(test, inverted) {
    const weights = inverted ? this.functionSelf : this.weights.total;
    let widest = -1;
    for (let at = inverted ? 0 : 1, most = 0; at < weights.length; at++) {
      if (weights[at] <= most || !test(inverted ? at : this.stacks.func[at])) continue;
      widest = at;
      most = weights[at];
    }
    if (widest < 0) return null;
    return inverted ? [widest] : this.stacks.path(widest);
  }
}
