// What the user has chosen, and what follows from it. Each part of the page draws itself from it.
import { frameAt, rootFrame } from './frames.js';
import { Search } from './search.js';
import { Slice } from './slice.js';

/** @import { Frame } from './frames.js' */
/** @import { Profile, Range, View } from './profile.js' */
/** @import { Amounts } from './slice.js' */

/**
 * @typedef {object} Choices
 * @property {View} view
 * @property {Range | null} range
 * @property {Range} visible The part of the recording that the timeline spans.
 * @property {Set<number>} threads Empty for all.
 * @property {boolean} inverted
 * @property {number[]} zoom A path of functions, which outlasts a change of range or threads.
 * @property {string} query
 * @property {number | null} func The function whose callers and callees are shown.
 * @property {boolean} dark
 *
 * @typedef {object} Derived
 * @property {Slice} slice
 * @property {Search | null} search
 * @property {Amounts | null} matched The weights of the stacks that the search finds.
 * @property {Frame} root
 * @property {Frame} zoomed
 *
 * @typedef {Choices & Derived} Scene
 * @typedef {(...keys: (keyof Scene)[]) => boolean} Changed
 */

export class State {
  /** @type {((changed: Changed) => void)[]} */
  #watchers = [];

  /**
   * @param {Profile} profile
   * @param {boolean} dark
   */
  constructor(profile, dark) {
    this.profile = profile;
    this.now = this.#derive(null, {
      view: profile.views[0], range: null, visible: profile.extent, threads: new Set(),
      inverted: false, zoom: [], query: '', func: null, dark,
    });
  }

  /**
   * Calls `watcher` now, and after each change.
   * @param {(changed: Changed) => void} watcher
   */
  watch(watcher) {
    this.#watchers.push(watcher);
    watcher(() => true);
  }

  /** @param {Partial<Choices>} choices */
  set(choices) {
    const before = this.now;
    const now = (this.now = this.#derive(before, { ...before, ...choices }));
    for (const watcher of this.#watchers)
      watcher((...keys) => keys.some((key) => before[key] !== now[key]));
  }

  /**
   * Zooms to the widest frame that passes a test. A function that only calls others is at the top
   * of no inverted tree, so for that the graph turns over.
   * @param {(func: number) => boolean} test
   */
  reveal(test) {
    for (const inverted of [this.now.inverted, false]) {
      const zoom = this.now.slice.widestPath(test, inverted);
      if (zoom) return this.set({ inverted, zoom, func: zoom[zoom.length - 1] });
    }
  }

  /**
   * @param {Scene | null} old
   * @param {Choices} choices
   * @returns {Scene}
   */
  #derive(old, choices) {
    const { view, range, threads, query, inverted, zoom } = choices;
    const { names } = this.profile;
    const slice = old?.view === view && old.range === range && old.threads === threads
      ? old.slice : new Slice(view, names.length, range, threads);
    const search = old?.view === view && old.query === query
      ? old.search : query ? new Search(query, names, view.stacks) : null;
    const matched = old?.slice === slice && old.search === search
      ? old.matched : search && slice.weights.only(search.stacks);
    const root = old?.slice === slice && old.inverted === inverted
      ? old.root : rootFrame(slice, inverted);
    return { ...choices, slice, search, matched, root, zoomed: frameAt(root, zoom) };
  }
}
