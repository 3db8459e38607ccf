// The trees that the flame graph draws. A frame finds its children when it is first asked for
// them, so the work goes with what is on the screen, not with the size of the profile.
import { NO_FUNCTION } from './profile.js';

/** @import { Amounts, Slice } from './slice.js' */

/**
 * @typedef {object} Frame
 * @property {Frame | null} parent
 * @property {number} func
 * @property {number} total
 * @property {() => Frame[]} children Heaviest first.
 * @property {(amounts: Amounts) => number} sum Adds up the amounts of the frame's stacks.
 */

/**
 * @param {Frame} a
 * @param {Frame} b
 */
function heaviestFirst(a, b) {
  return b.total - a.total || a.func - b.func;
}

/** @implements {Frame} */
class TopDownFrame {
  /** @type {Frame[] | undefined} */
  #children;

  /**
   * @param {Slice} slice
   * @param {Frame | null} parent
   * @param {number} stack
   */
  constructor(slice, parent, stack) {
    this.slice = slice;
    this.parent = parent;
    this.stack = stack;
    this.func = slice.stacks.func[stack];
    this.total = slice.weights.total[stack];
  }

  /** @returns {Frame[]} */
  children() {
    if (this.#children) return this.#children;
    const { end } = this.slice.stacks;
    const found = [];
    for (let child = this.stack + 1; child < end[this.stack]; child = end[child])
      if (this.slice.weights.total[child]) found.push(new TopDownFrame(this.slice, this, child));
    return (this.#children = found.sort(heaviestFirst));
  }

  /** @type {Frame['sum']} */
  sum(amounts) {
    return amounts.total[this.stack];
  }
}

/** @implements {Frame} */
class InvertedFrame {
  /** @type {Frame[] | undefined} */
  #children;

  /**
   * @param {Slice} slice
   * @param {Frame | null} parent
   * @param {number} func
   */
  constructor(slice, parent, func) {
    this.slice = slice;
    this.parent = parent;
    this.func = func;
    this.total = 0;
    /** @type {number[]} Pairs: a sampled stack, and what is left of it beyond this frame. */
    this.members = [];
  }

  /**
   * @param {number} stack
   * @param {number} rest
   */
  add(stack, rest) {
    this.members.push(stack, rest);
    this.total += this.slice.weights.self[stack];
  }

  /** @returns {Frame[]} */
  children() {
    if (this.#children) return this.#children;
    const { func, parent } = this.slice.stacks;
    /** @type {Map<number, InvertedFrame>} */
    const found = new Map();
    for (let at = 0; at < this.members.length; at += 2) {
      const rest = this.members[at + 1];
      if (!rest) continue;
      let child = found.get(func[rest]);
      if (!child) found.set(func[rest], (child = new InvertedFrame(this.slice, this, func[rest])));
      child.add(this.members[at], parent[rest]);
    }
    return (this.#children = [...found.values()].sort(heaviestFirst));
  }

  /** @type {Frame['sum']} */
  sum({ self }) {
    let sum = 0;
    for (let at = 0; at < this.members.length; at += 2) sum += self[this.members[at]];
    return sum;
  }
}

/**
 * @param {Slice} slice
 * @param {boolean} inverted
 * @returns {Frame}
 */
export function rootFrame(slice, inverted) {
  if (!inverted) return new TopDownFrame(slice, null, 0);
  const root = new InvertedFrame(slice, null, NO_FUNCTION);
  for (let stack = 0; stack < slice.stacks.count; stack++)
    if (slice.weights.self[stack]) root.add(stack, stack);
  return root;
}

/**
 * Follows a path of functions as far as the tree has it.
 * @param {Frame} frame
 * @param {number[]} path
 */
export function frameAt(frame, path) {
  for (const func of path) {
    const child = frame.children().find((each) => each.func === func);
    if (!child) break;
    frame = child;
  }
  return frame;
}

/**
 * A frame and those above it, from the root down.
 * @param {Frame} frame
 */
export function lineage(frame) {
  const frames = [frame];
  while (frame.parent) frames.push((frame = frame.parent));
  return frames.reverse();
}

/** @param {Frame} frame */
export function pathTo(frame) {
  return lineage(frame).slice(1).map((each) => each.func);
}
