// Which functions a query names, and which stacks have one of them.

/** @import { Stacks } from './profile.js' */

/**
 * Text in slashes is a regular expression. Other text is looked for as it is, since the names of
 * C++ and Rust are full of operators, and in any case unless it has a capital.
 * @param {string} query
 * @returns {(name: string) => boolean}
 * @throws {SyntaxError}
 */
function compileQuery(query) {
  if (/^\/.+\/$/.test(query)) {
    const pattern = new RegExp(query.slice(1, -1));
    return (name) => pattern.test(name);
  }
  if (query !== query.toLowerCase()) return (name) => name.includes(query);
  return (name) => name.toLowerCase().includes(query);
}

export class Search {
  /**
   * @param {string} query
   * @param {string[]} names
   * @param {Stacks} stacks
   */
  constructor(query, names, stacks) {
    this.isValid = true;
    /** 1 for each function that matches. */
    this.functions = new Uint8Array(names.length);
    try {
      this.functions.set(names.map(compileQuery(query)).map(Number));
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.isValid = false;
    }
    /** 1 for each stack with a match anywhere in it. */
    this.stacks = new Uint8Array(stacks.count);
    for (let stack = 1; stack < stacks.count; stack++)
      this.stacks[stack] = this.stacks[stacks.parent[stack]] | this.functions[stacks.func[stack]];
  }
}
