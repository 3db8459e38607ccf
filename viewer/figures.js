// Numbers in words, rounded as `ringtail report` rounds them.

/** @import { View } from './profile.js' */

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

/**
 * Three significant digits, or all those before the point.
 * @param {number} value
 * @param {[size: number, unit: string][]} units From the largest down.
 */
function withUnit(value, units) {
  const [size, unit] = units.find(([least]) => value >= 0.9995 * least) ?? units[units.length - 1];
  const scaled = value / size;
  return `${scaled.toFixed(scaled < 9.995 ? 2 : scaled < 99.95 ? 1 : 0)} ${unit}`;
}

/** @param {number} ns */
export function asDuration(ns) {
  return ns === 0 ? '0 ms' : withUnit(ns, [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs']]);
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
 * Short enough for a column.
 * @param {View} view
 * @param {number} weight
 */
export function asWeight(view, weight) {
  if (view.isTime) return asDuration(weight);
  return weight < 1e6 ? grouped(weight) : withUnit(weight, [[1e12, 'T'], [1e9, 'G'], [1e6, 'M']]);
}

/**
 * A weight, and how many samples it rests on where that says something more.
 * @param {View} view
 * @param {number} weight
 * @param {number} samples
 */
export function asAmount(view, weight, samples) {
  if (!view.isTime && weight === samples) return counted(samples, 'sample');
  const amount = view.isTime ? asDuration(weight) : grouped(weight);
  return view.countsSamples ? `${amount} in ${counted(samples, 'sample')}` : amount;
}
