// A frame's hue tells its module, and its shade sets it apart from its neighbours.
import { NO_FUNCTION } from './profile.js';

/** @import { Profile } from './profile.js' */
/** @import { Slice } from './slice.js' */

/** For the modules that weigh most, in order. The rest share the last. */
const MODULE_HUES = [60, 150, 15, 100, 195, 285];
const KERNEL_HUE = 250;
const MATCH_HUE = 320;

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
 * @param {number} strength 0 is grey, and 1 the usual.
 * @param {number} shade From -1 to 1.
 * @param {boolean} dark
 */
function tint(hue, strength, shade, dark) {
  // The weaker a colour, the nearer it is to the background.
  const lightness = (dark ? 0.33 + 0.17 * strength : 0.93 - 0.08 * strength) + 0.025 * shade;
  return `oklch(${lightness} ${0.1 * strength} ${hue + 9 * shade})`;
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
      if (module && !profile.isKernel[func])
        weights.set(module, (weights.get(module) ?? 0) + slice.functionSelf[func]);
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
   * @param {'plain' | 'match' | 'faded'} look
   */
  of(func, dark, look = 'plain') {
    if (func === NO_FUNCTION) return tint(KERNEL_HUE, 0.1, 0, dark);
    const { names, modules, isKernel } = this.profile;
    const shade = scatter(names[func]);
    if (look === 'match') return tint(MATCH_HUE, dark ? 1.3 : 1.6, 0, dark);
    const isUnnamed = names[func].startsWith('[');
    // Folded text names no modules, and is taken for one program.
    const fallback = isUnnamed ? undefined : MODULE_HUES[0];
    const hue = isKernel[func] ? KERNEL_HUE : (this.hues.get(modules[func]) ?? fallback);
    if (hue === undefined) return tint(KERNEL_HUE, 0.1, shade, dark);
    return tint(hue, look === 'faded' ? 0.2 : isUnnamed ? 0.65 : 1, shade, dark);
  }

  /**
   * @param {boolean} dark
   * @returns {[string, string][]} Labels, with their colours.
   */
  key(dark) {
    return [...this.legend].map(([label, hue]) => [label, tint(hue, 1, 0, dark)]);
  }
}
