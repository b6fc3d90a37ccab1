/*
 * What the reader chose to see. It lives in the URL's fragment, so that links, reloading and the
 * Back button keep it. A fragment is foreign input: what makes no sense in it is ignored.
 */
/* exported State */

const VISITED = 'visited';

class State {
  /*
   * A value has the type of its default, and is left out of the URL while it equals that.
   * @preferences are the defaults of what Back and Forward leave as it is.
   */
  constructor(defaults, preferences, onChange) {
    this.defaults = { ...defaults, ...preferences };
    this.onChange = onChange;
    this.read();
    this.record(history.replaceState, location.href);
    addEventListener('hashchange', () => {
      const before = this.values;
      this.read();
      // A link that has just been entered brings preferences of its own.
      if (history.state === VISITED) {
        for (const key of Object.keys(preferences)) this.values[key] = before[key];
      }
      this.record(history.replaceState);
      onChange();
    });
  }

  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    this.values = { ...this.defaults };
    for (const [key, fallback] of Object.entries(this.defaults)) {
      const text = given.get(key);
      if (text === null) continue;
      if (typeof fallback === 'string') this.values[key] = text;
      else if (typeof fallback === 'boolean') this.values[key] = text === 'true';
      else if (/^\d+$/.test(text)) this.values[key] = Number(text);
    }
  }

  /* A step that Back undoes. */
  go(changes) {
    this.write(changes, history.pushState);
  }

  adjust(changes) {
    this.write(changes, history.replaceState);
  }

  write(changes, method) {
    if (Object.entries(changes).every(([key, value]) => this.values[key] === value)) return;
    Object.assign(this.values, changes);
    this.onChange();
    this.record(method);
  }

  get fragment() {
    const chosen = Object.entries(this.values).filter(([key, value]) =>
      value !== this.defaults[key]);
    return `#${new URLSearchParams(chosen)}`;
  }

  record(method, url = this.fragment) {
    try {
      method.call(history, VISITED, '', url);
    } catch (error) {
      // A sandboxed frame has no history, and Safari limits its rate. The view works without.
      if (error.name !== 'SecurityError') throw error;
    }
  }
}
