// The tool bar, the dialogs, the dividers and the keys that work everywhere.
import { byId, clamp, dispatchKey, followDrag, inputById } from './dom.js';
import { asAmount, asShare } from './figures.js';

/** @import { State } from './state.js' */

/** Of a panel, in pixels. */
const LEAST_HEIGHT = 52;

/** @param {string} id */
function openDialog(id) {
  /** @type {HTMLDialogElement} */ (byId(id)).showModal();
}

/** @param {State} state */
function connectViews(state) {
  const { views } = state.profile;
  const events = views.filter((view) => view.kind === 'cpu').sort((a, b) => a.event - b.event);
  const menu = /** @type {HTMLSelectElement} */ (byId('event'));
  for (const { event, eventName } of events)
    menu.append(new Option(eventName, String(event), false, event === views[0].event));
  const viewOf = (/** @type {string} */ kind) => views.find((view) =>
    view.kind === kind && (kind === 'off-cpu' || view.event === Number(menu.value)));
  menu.addEventListener('change', () => {
    const { kind } = state.now.view;
    state.set({ view: (kind === 'wall' && viewOf(kind)) || viewOf('cpu') || views[0] });
  });
  byId('views').hidden = views.every((view) => view.kind === 'cpu');
  const buttons = [...byId('views').querySelectorAll('button')];
  for (const button of buttons)
    button.addEventListener('click', () => state.set({ view: viewOf(button.value) ?? views[0] }));
  state.watch((changed) => {
    if (!changed('view')) return;
    const { kind } = state.now.view;
    for (const button of buttons) {
      button.disabled = !viewOf(button.value);
      button.ariaPressed = String(button.value === kind);
    }
  });
}

/**
 * @param {State} state
 * @param {boolean} inverted
 */
function turnGraph(state, inverted) {
  if (inverted !== state.now.inverted) state.set({ inverted, zoom: [] });
}

/** @param {State} state */
function connectDirection(state) {
  for (const [id, inverted] of /** @type {const} */ ([['top-down', false], ['inverted', true]])) {
    byId(id).addEventListener('click', () => turnGraph(state, inverted));
    state.watch(() => {
      byId(id).ariaPressed = String(state.now.inverted === inverted);
    });
  }
}

/** @param {State} state */
function describeMatches({ now: { search, matched, slice, view, root } }) {
  if (!search || !matched) return '';
  if (!search.isValid) return 'Not a regular expression';
  const weight = root.sum(matched);
  if (!weight) return 'No match';
  const samples = root.sum(slice.samples.only(search.stacks));
  return `${asShare(weight, slice.weight)} matched · ${asAmount(view, weight, samples)}`;
}

/** @param {State} state */
function describeZoomedMatches({ now: { matched, root, zoomed } }) {
  if (!matched || zoomed === root || !root.sum(matched)) return '';
  return ` · ${asShare(zoomed.sum(matched), zoomed.total)} of the zoom`;
}

/** @param {State} state */
function connectSearch(state) {
  const box = inputById('search');
  box.addEventListener('input', () => state.set({ query: box.value, func: null }));
  box.addEventListener('keydown', (event) => dispatchKey(event, {
    Enter: () => state.reveal((func) => Boolean(state.now.search?.functions[func])),
    Escape: () => {
      state.set({ query: '' });
      byId('flame').focus();
    },
  }));
  let matches = '';
  state.watch((changed) => {
    if (box.value !== state.now.query) box.value = state.now.query;
    if (changed('matched')) matches = describeMatches(state);
    if (changed('matched', 'zoomed'))
      byId('matches').textContent = matches + describeZoomedMatches(state);
  });
}

/** @param {State} state */
function connectTheme(state) {
  byId('theme').addEventListener('click', () => state.set({ dark: !state.now.dark }));
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', ({ matches }) =>
    state.set({ dark: matches }));
  state.watch(() => document.documentElement.classList.toggle('dark', state.now.dark));
}

/**
 * A panel grows at the flame graph's expense.
 * @param {HTMLElement} divider
 * @param {HTMLElement} panel
 * @param {1 | -1} growth How the panel's height changes as the divider moves down.
 */
function connectDivider(divider, panel, growth) {
  const resize = (/** @type {number} */ height) => {
    const most = panel.offsetHeight + byId('flame').offsetHeight - LEAST_HEIGHT;
    panel.style.setProperty('--height', `${clamp(height, LEAST_HEIGHT, most)}px`);
  };
  divider.addEventListener('pointerdown', (down) => {
    const height = panel.offsetHeight;
    down.preventDefault();
    followDrag(divider, down, ({ clientY }) => resize(height + growth * (clientY - down.clientY)));
  });
  divider.addEventListener('keydown', (event) => dispatchKey(event, {
    ArrowUp: () => resize(panel.offsetHeight - growth * LEAST_HEIGHT),
    ArrowDown: () => resize(panel.offsetHeight + growth * LEAST_HEIGHT),
  }));
}

/**
 * Gives up one choice at a time, from the narrowest on.
 * @param {State} state
 */
function stepBack(state) {
  const { zoom, func, query, range, visible } = state.now;
  const { extent } = state.profile;
  if (zoom.length || func !== null) state.set({ zoom: [], func: null });
  else if (query) state.set({ query: '' });
  else if (range || visible !== extent) state.set({ range: null, visible: extent });
  else state.set({ threads: new Set() });
}

/** @param {State} state */
function connectKeys(state) {
  document.addEventListener('keydown', (event) => {
    if (event.target instanceof Element && event.target.closest('input, select')) return;
    if (document.querySelector('dialog[open]')) return;
    dispatchKey(event, {
      '/': () => inputById('search').select(),
      '?': () => openDialog('help'),
      i: () => turnGraph(state, !state.now.inverted),
      t: () => byId('theme').click(),
      Escape: () => stepBack(state),
    });
  });
}

function connectDialogs() {
  byId('quality').addEventListener('click', () => openDialog('recording'));
  byId('show-help').addEventListener('click', () => openDialog('help'));
  for (const dialog of document.querySelectorAll('dialog')) {
    // Only the backdrop is not covered by the dialog's content.
    dialog.addEventListener('click', (event) => event.target === dialog && dialog.close());
    dialog.querySelector('button')?.addEventListener('click', () => dialog.close());
  }
}

/** @param {State} state */
export function connectControls(state) {
  connectTheme(state);
  connectViews(state);
  connectDirection(state);
  connectSearch(state);
  connectKeys(state);
  connectDivider(byId('below-threads'), byId('threads'), 1);
  connectDivider(byId('above-tables'), byId('tables'), -1);
  connectDialogs();
}
