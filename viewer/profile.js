// The data that src/export/html.c writes, and the tables that the page derives from it once.

/**
 * @typedef {object} Data
 * @property {{target: string, recorder: string, kernel: string, machine: string,
 *   startedMs: number, duration: number}} run
 * @property {Quality} quality
 * @property {ViewData[]} views The first is the one to show.
 * @property {Func[]} functions
 * @property {({pid: number, tid: number, name: string} | null)[]} threads Null without samples.
 *
 * @typedef {object} Quality
 * @property {number} whole
 * @property {{count: number, reason: string}[]} truncated
 * @property {number} guessedFrames
 * @property {number} lost
 * @property {number} undecodable
 * @property {number} cpuTime
 * @property {number} unsampledTime
 * @property {number} unknownWaitTime
 * @property {{time: number, count: number}[]} gaps
 * @property {{fallback: boolean, text: string}[]} notes
 *
 * @typedef {object} ViewData Times are nanoseconds from the recording's start.
 * @property {number} event
 * @property {string} eventName Two events of a perf.data file may have the same.
 * @property {'cpu' | 'off-cpu' | 'wall'} kind
 * @property {boolean} isTime
 * @property {number} frequency
 * @property {number[]} stacks Pairs of depth and function: the call tree, depth first, no root.
 * @property {number[]} samples Six numbers each: stack, thread, role, time since the one before,
 *   weight, and how many samples the row stands for.
 *
 * @typedef {[name: string, module: string, isKernel: boolean]} Func
 *
 * @typedef {object} Thread
 * @property {number} pid
 * @property {number} tid
 * @property {string[]} names From the first to the last.
 *
 * @typedef {[from: number, to: number]} Range
 */

/** As enum rt_event_role. Every role but the first stands for the time up to its sample. */
export const Role = { SAMPLED: 0, BLOCKED: 1, PREEMPTED: 2, UNSAMPLED: 3 };

/** The root of a call tree has no function. */
export const NO_FUNCTION = -1;

/**
 * A call tree in depth-first order, so that stack S and all below it are those from S up to
 * `end[S]`. Stack 0 is the root.
 */
export class Stacks {
  /** @param {number[]} pairs */
  constructor(pairs) {
    this.count = pairs.length / 2 + 1;
    this.func = new Int32Array(this.count).fill(NO_FUNCTION);
    this.parent = new Int32Array(this.count);
    this.end = new Int32Array(this.count);
    const path = [0];
    for (let stack = 1; stack < this.count; stack++) {
      const depth = pairs[2 * stack - 2];
      this.func[stack] = pairs[2 * stack - 1];
      this.parent[stack] = path[depth - 1];
      path[depth] = stack;
    }
    for (let stack = this.count - 1; stack >= 0; stack--) {
      this.end[stack] ||= stack + 1;
      this.end[this.parent[stack]] ||= this.end[stack];
    }
  }

  /**
   * The functions from the root down to a stack.
   * @param {number} stack
   */
  path(stack) {
    const functions = [];
    for (; stack; stack = this.parent[stack]) functions.push(this.func[stack]);
    return functions.reverse();
  }
}

/** One event in one view: its stacks, and its samples by column. */
export class View {
  /**
   * @param {ViewData} data
   * @param {number[]} threadOfRow
   */
  constructor(data, threadOfRow) {
    this.event = data.event;
    this.eventName = data.eventName;
    this.kind = data.kind;
    this.isTime = data.isTime;
    this.frequency = data.frequency;
    this.stacks = new Stacks(data.stacks);
    this.count = data.samples.length / 6;
    this.stack = new Int32Array(this.count);
    this.thread = new Int32Array(this.count);
    this.role = new Uint8Array(this.count);
    this.time = new Float64Array(this.count);
    this.weight = new Float64Array(this.count);
    this.multiple = new Float64Array(this.count);
    let time = 0;
    for (let sample = 0, at = 0; sample < this.count; sample++) {
      this.stack[sample] = data.samples[at++];
      this.thread[sample] = threadOfRow[data.samples[at++]];
      this.role[sample] = data.samples[at++];
      this.time[sample] = time += data.samples[at++];
      this.weight[sample] = data.samples[at++];
      this.multiple[sample] = data.samples[at++];
    }
    this.hasTimes = this.time.some((each) => each !== this.time[0]) || this.role.some(Boolean);
    // A wait comes in any number of pieces, and a line of folded text has any weight.
    this.countsSamples = this.hasTimes && !this.role.some(Boolean);
  }

  /**
   * When the time that a sample stands for began.
   * @param {number} sample
   */
  start(sample) {
    return this.time[sample] - (this.role[sample] === Role.SAMPLED ? 0 : this.weight[sample]);
  }
}

export class Profile {
  /** @param {Data} data */
  constructor(data) {
    this.run = data.run;
    this.quality = data.quality;
    this.names = data.functions.map(([name]) => name);
    this.modules = data.functions.map(([, module]) => module);
    this.isKernel = data.functions.map(([, , isKernel]) => isKernel);
    /** @type {Thread[]} */
    this.threads = [];
    const threadOfRow = this.#joinThreads(data.threads);
    this.views = data.views.map((view) => new View(view, threadOfRow));
    this.extent = this.#findExtent();
  }

  /** @param {number} func */
  nameOf(func) {
    return func === NO_FUNCTION ? 'all' : this.names[func];
  }

  /**
   * A thread has a row for each name that it went by.
   * @param {Data['threads']} rows
   */
  #joinThreads(rows) {
    /** @type {Map<string, number>} */
    const known = new Map();
    return rows.map((row) => {
      if (!row) return -1;
      const { pid, tid, name } = row;
      // Folded text has names, and no numbers.
      const key = tid > 0 ? `${pid}/${tid}` : `:${name}`;
      const index = known.get(key) ?? this.threads.push({ pid, tid, names: [] }) - 1;
      known.set(key, index);
      this.threads[index].names.push(name);
      return index;
    });
  }

  /** @returns {Range} The least range that has every sample. */
  #findExtent() {
    let from = Infinity;
    let to = -Infinity;
    for (const view of this.views) {
      for (let sample = 0; sample < view.count; sample++) {
        from = Math.min(from, view.start(sample));
        to = Math.max(to, view.time[sample] + 1);
      }
    }
    if (from > to) return [0, 1];
    // The wait for a first sample is not worth an axis without a 0.
    return [from > 0 && from < to / 20 ? 0 : from, to];
  }
}
