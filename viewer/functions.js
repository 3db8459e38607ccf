// The table of functions, and the callers and callees of one of them.
import { byId, element, swatch } from './dom.js';
import { asShare, asWeight, grouped } from './figures.js';
import { List } from './list.js';

/** @import { Colors } from './colors.js' */
/** @import { Neighbour } from './slice.js' */
/** @import { Changed, State } from './state.js' */

/**
 * A share, over a bar of its size.
 * @param {number} part
 * @param {number} whole
 */
function shareCell(part, whole) {
  const cell = element('span', part ? 'share' : 'share quiet', asShare(part, whole));
  cell.style.setProperty('--share', `${(100 * part) / whole}%`);
  return cell;
}

/**
 * @param {string} className
 * @param {string} text
 */
function textCell(className, text) {
  const cell = element('span', className, text);
  cell.title = text;
  return cell;
}

export class FunctionTable {
  #column = 'self';
  #reversed = false;
  /** @type {NodeListOf<HTMLElement>} */
  #headings = byId('functions').querySelectorAll('[data-sort]');

  /**
   * @param {State} state
   * @param {Colors} colors
   */
  constructor(state, colors) {
    this.state = state;
    this.colors = colors;
    /** @type {List<number>} */
    this.list = new List(byId('functions'), (func) => this.#row(func),
      (func) => state.set({ func }));
    for (const heading of this.#headings)
      heading.addEventListener('click', () => this.#sortBy(heading.dataset.sort ?? 'self'));
    state.watch((changed) => this.#update(changed));
  }

  /** @param {Changed} changed */
  #update(changed) {
    if (changed('slice', 'search')) this.#sort();
    else if (changed('func', 'dark')) this.list.show();
    if (changed('query', 'view')) this.list.moveTo(0);
  }

  /** @param {string} column */
  #sortBy(column) {
    this.#reversed = column === this.#column && !this.#reversed;
    this.#column = column;
    this.#sort();
    this.list.moveTo(0);
  }

  #sort() {
    const { names, modules } = this.state.profile;
    const { slice: { functionSelf: self, functionTotal: total }, search } = this.state.now;
    const texts = { name: names, module: modules }[this.#column];
    const weights = this.#column === 'total' ? total : self;
    /** @type {(a: number, b: number) => number} */
    const compare = texts
      ? (a, b) => Number(texts[a] > texts[b]) - Number(texts[a] < texts[b])
      : (a, b) => weights[b] - weights[a];
    const sign = this.#reversed ? -1 : 1;
    const order = [...names.keys()]
      .filter((func) => total[func] && (!search || search.functions[func]))
      .sort((a, b) => sign * compare(a, b) || self[b] - self[a] || total[b] - total[a]);
    const direction = Boolean(texts) === this.#reversed ? 'descending' : 'ascending';
    for (const heading of this.#headings)
      heading.dataset.order = heading.dataset.sort === this.#column ? direction : '';
    byId('function-count').textContent = grouped(order.length);
    this.list.show(order);
  }

  /** @param {number} func */
  #row(func) {
    const { profile, now: { slice, view, dark } } = this.state;
    const module = textCell('module quiet', profile.modules[func]);
    if (profile.modules[func]) module.prepend(swatch(this.colors.of(func, dark)));
    const row = element('div', '',
      shareCell(slice.functionSelf[func], slice.weight),
      element('span', 'weight quiet', asWeight(view, slice.functionSelf[func])),
      shareCell(slice.functionTotal[func], slice.weight),
      element('span', 'weight quiet', asWeight(view, slice.functionTotal[func])),
      textCell('name', profile.names[func]), module);
    row.ariaSelected = String(func === this.state.now.func);
    return row;
  }
}

export class Neighbours {
  #func = -1;

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.callers = this.#makeList('callers');
    this.callees = this.#makeList('callees');
    byId('reveal').addEventListener('click', () => state.reveal((func) => func === this.#func));
    state.watch((changed) => changed('slice', 'search', 'func') && this.#update());
  }

  /**
   * @param {string} id
   * @returns {List<Neighbour>}
   */
  #makeList(id) {
    return new List(byId(id), (neighbour) => {
      const { profile, now: { slice, view } } = this.state;
      return element('div', '', shareCell(neighbour.weight, slice.weight),
        element('span', 'weight quiet', asWeight(view, neighbour.weight)),
        textCell('name', profile.names[neighbour.func]));
    }, ({ func }) => this.state.set({ func }));
  }

  /** The function to show while none is chosen, or -1. */
  #hottest() {
    const { slice: { functionSelf: self, functionTotal: total }, search } = this.state.now;
    let best = -1;
    for (let func = 0; func < self.length; func++) {
      if (!total[func] || (search && !search.functions[func])) continue;
      if (best < 0 || (self[func] - self[best] || total[func] - total[best]) > 0) best = func;
    }
    return best;
  }

  #update() {
    const { profile, now: { slice } } = this.state;
    const func = (this.#func = this.state.now.func ?? this.#hottest());
    byId('neighbours').classList.toggle('vacant', func < 0);
    if (func < 0) return;
    byId('chosen').textContent = byId('chosen').title = profile.names[func];
    byId('chosen-figures').textContent = `self ${asShare(slice.functionSelf[func], slice.weight)}`
      + ` · total ${asShare(slice.functionTotal[func], slice.weight)}`;
    for (const side of /** @type {const} */ (['callers', 'callees'])) {
      const neighbours = slice.neighbours(func, side);
      byId(`${side}-count`).textContent = grouped(neighbours.length);
      this[side].show(neighbours);
      this[side].moveTo(0);
    }
  }
}
