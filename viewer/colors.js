// A frame's hue tells its module, and its shade sets it apart from its neighbours.

/** @import { Profile } from './profile.js' */
/** @import { Slice } from './slice.js' */

/** For the modules that cover most of the graph, in order. The rest share the last. */
const MODULE_HUES = [60, 150, 15, 195, 100, 285];
const KERNEL_HUE = 250;
const MATCH_HUE = 320;
/** The home of frames such as [preempted], which are no code. */
const SCHEDULER = '[scheduler]';

/** The lightness in the light theme and in the dark one, and the chroma. */
const LOOKS = {
  plain: [0.85, 0.76, 0.105],
  unnamed: [0.88, 0.7, 0.07],
  grey: [0.9, 0.7, 0.01],
  faded: [0.93, 0.33, 0.018],
  match: [0.8, 0.76, 0.17],
};
/** @typedef {keyof typeof LOOKS} Look */

/**
 * A number from -1 to 1 that stays with a name from one profile to the next.
 * @param {string} name
 */
function scatter(name) {
  let hash = 0;
  for (let at = 0; at < Math.min(name.length, 64); at++)
    hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1);
  return hash / 2 ** 31;
}

/**
 * @param {number} hue
 * @param {Look} look
 * @param {number} shade From -1 to 1.
 * @param {boolean} dark
 */
function tint(hue, look, shade, dark) {
  const [onLight, onDark, chroma] = LOOKS[look];
  return `oklch(${(dark ? onDark : onLight) + 0.025 * shade} ${chroma} ${hue + 9 * shade})`;
}

/**
 * A variable of style.css.
 * @param {string} name
 */
export function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export class Colors {
  /**
   * @param {Profile} profile
   * @param {Slice} slice What ranks the modules. They keep their hues through later selections.
   */
  constructor(profile, slice) {
    this.profile = profile;
    /** @type {Map<string, number>} */
    const weights = new Map();
    profile.modules.forEach((module, func) => {
      if (module && module !== SCHEDULER && !profile.isKernel[func])
        weights.set(module, (weights.get(module) ?? 0) + slice.functionTotal[func]);
    });
    const ranked = [...weights].sort((a, b) => b[1] - a[1]).map(([module]) => module);
    const last = MODULE_HUES.length - 1;
    this.hues = new Map(ranked.map((module, at) => [module, MODULE_HUES[Math.min(at, last)]]));
    /** @type {Map<string, number>} */
    this.legend = new Map([...this.hues].slice(0, last + 1));
    if (ranked.length > last + 1) {
      this.legend.delete(ranked[last]);
      this.legend.set('others', MODULE_HUES[last]);
    }
    if (profile.isKernel.includes(true)) this.legend.set('kernel', KERNEL_HUE);
  }

  /**
   * @param {number} func
   * @param {boolean} dark
   * @param {'plain' | 'match' | 'faded'} emphasis
   */
  of(func, dark, emphasis = 'plain') {
    const { modules, isKernel } = this.profile;
    const name = this.profile.nameOf(func);
    const shade = scatter(name);
    if (emphasis === 'match') return tint(MATCH_HUE, 'match', 0, dark);
    const hue = isKernel[func] ? KERNEL_HUE : this.hues.get(modules[func]);
    if (emphasis === 'faded') return tint(hue ?? KERNEL_HUE, 'faded', shade, dark);
    if (hue === undefined) return tint(KERNEL_HUE, 'grey', 0, dark);
    return tint(hue, name.startsWith('[') ? 'unnamed' : 'plain', shade, dark);
  }

  /**
   * @param {boolean} dark
   * @returns {[string, string][]} Labels, with their colours.
   */
  key(dark) {
    return [...this.legend].map(([label, hue]) => [label, tint(hue, 'plain', 0, dark)]);
  }
}
