// Numbers in words, rounded as `ringtail report` rounds them.

const GROUPING = new Intl.NumberFormat('en-US');

/** @param {number} number */
export function grouped(number) {
  return GROUPING.format(number);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} ns */
export function asDuration(ns) {
  if (ns === 0) return '0 ms';
  const [size, unit] = ns >= 999.5e6 ? [1e9, 's'] : ns >= 999.5e3 ? [1e6, 'ms'] : [1e3, 'µs'];
  const value = ns / size;
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;
}

/**
 * Neither 0% nor 100% is ever the result of rounding.
 * @param {number} part
 * @param {number} whole
 */
export function asShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (part > 0 && percent < 0.05) return '<0.1%';
  return `${(part < whole ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

/**
 * @param {{isTime: boolean}} view
 * @param {number} weight
 */
export function asWeight(view, weight) {
  return view.isTime ? asDuration(weight) : grouped(weight);
}

/**
 * A weight, and how many samples it rests on where that says something more.
 * @param {{isTime: boolean, countsSamples: boolean}} view
 * @param {number} weight
 * @param {number} samples
 */
export function asAmount(view, weight, samples) {
  if (!view.countsSamples) return asWeight(view, weight);
  if (!view.isTime && weight === samples) return counted(samples, 'sample');
  return `${asWeight(view, weight)} in ${counted(samples, 'sample')}`;
}
