// Building the document. Text only ever enters it as text nodes, so no name can become markup.

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} color */
export function swatch(color) {
  const made = element('i', 'swatch');
  made.style.background = color;
  return made;
}

/**
 * Clears a canvas and gives it a size in CSS pixels, at the screen's own resolution.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Calls `moved` as the pointer that went down moves, until it is released.
 * @param {HTMLElement} target
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} moved
 */
export function followDrag(target, down, moved) {
  const drag = new AbortController();
  target.setPointerCapture(down.pointerId);
  target.addEventListener('pointermove', moved, { signal: drag.signal });
  target.addEventListener('lostpointercapture', () => drag.abort(), { signal: drag.signal });
}

/**
 * Runs the action for a key, if there is one and the key is not part of a browser's shortcut.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => void>} actions
 */
export function dispatchKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
