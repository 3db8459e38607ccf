// A list of any length, of which only the rows in sight exist. It has one stop for the Tab key,
// and the arrow keys move a cursor within it.
import { clamp, dispatchKey, element } from './dom.js';

/** As --row in style.css. */
const LIST_ROW = 22;

/** @template Item */
export class List {
  /** @type {Item[]} */
  #items = [];
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #body = element('div', 'rows');
  #cursor = 0;

  /**
   * @param {HTMLElement} scroller What it holds already stays on top, as a heading.
   * @param {(item: Item) => HTMLElement} render
   * @param {(item: Item, event: MouseEvent | KeyboardEvent) => void} choose
   */
  constructor(scroller, render, choose) {
    this.scroller = scroller;
    this.render = render;
    this.choose = choose;
    this.#body.tabIndex = 0;
    this.#body.role = 'listbox';
    this.#body.ariaLabel = scroller.dataset.label ?? null;
    scroller.append(this.#body);
    scroller.addEventListener('scroll', () => this.#fill());
    new ResizeObserver(() => this.#fill()).observe(scroller);
    this.#body.addEventListener('keydown', (event) => this.#onKey(event));
  }

  /**
   * Draws every row anew.
   * @param {Item[]} items
   */
  show(items = this.#items) {
    this.#items = items;
    this.#cursor = clamp(this.#cursor, 0, items.length - 1);
    this.#rows.clear();
    this.#body.replaceChildren();
    this.#body.style.height = `${items.length * LIST_ROW}px`;
    this.#fill();
  }

  /**
   * Puts the cursor on a row, and brings that into sight.
   * @param {number} index
   */
  moveTo(index) {
    this.#cursor = clamp(index, 0, this.#items.length - 1);
    const y = this.#cursor * LIST_ROW;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, y + LIST_ROW - this.#room(), y);
    this.#fill();
  }

  #room() {
    return this.scroller.clientHeight - this.#body.offsetTop;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (!this.#items.length) return;
    const page = Math.floor(this.#room() / LIST_ROW);
    const choose = () => this.choose(this.#items[this.#cursor], event);
    dispatchKey(event, {
      ArrowUp: () => this.moveTo(this.#cursor - 1),
      ArrowDown: () => this.moveTo(this.#cursor + 1),
      PageUp: () => this.moveTo(this.#cursor - page),
      PageDown: () => this.moveTo(this.#cursor + page),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(Infinity),
      Enter: choose,
      ' ': choose,
    });
  }

  #fill() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(0, Math.floor(scrollTop / LIST_ROW));
    const end = Math.min(this.#items.length, Math.ceil((scrollTop + clientHeight) / LIST_ROW));
    for (const [index, row] of this.#rows) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#rows.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      const row = this.#rows.get(index) ?? this.#addRow(index);
      row.classList.toggle('cursor', index === this.#cursor);
    }
    this.#body.setAttribute('aria-activedescendant', `${this.scroller.id}-${this.#cursor}`);
  }

  /** @param {number} index */
  #addRow(index) {
    const row = this.render(this.#items[index]);
    row.id = `${this.scroller.id}-${index}`;
    row.role = 'option';
    row.classList.add('row');
    row.style.top = `${index * LIST_ROW}px`;
    row.addEventListener('click', (event) => {
      this.#cursor = index;
      this.choose(this.#items[index], event);
    });
    this.#body.insertBefore(row, this.#rows.get(index + 1) ?? null);
    this.#rows.set(index, row);
    return row;
  }
}
