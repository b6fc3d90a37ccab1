/*
 * The data that html.c wrote: a tree in arrays, each node before its children, so that a subtree
 * is a range of indices. Node 0 is above all processes.
 */
/* exported Profile */

/* In the order of enum label_kind. */
const KINDS = ['user', 'kernel', 'jit', 'process', 'marker', 'marker', 'lost'];

class Profile {
  constructor(data) {
    // One for each column of values: all metrics with the first choice of frames, and so on.
    this.metrics = data.metrics;
    this.frameChoices = [...new Set(data.metrics.map(({ frames }) => frames))];
    this.metricCount = data.metrics.length / this.frameChoices.length;
    this.comparison = data.comparison;
    this.strings = data.strings;
    this.nodes = data.nodes;
    this.size = data.nodes.depth.length;
    this.readFrames(data.frames);
    this.linkNodes(data.nodes.depth);
  }

  /* A function is a name in a module, inlined or not. The first of its frames stands for it. */
  readFrames({ text, module, kind, inlined, language }) {
    const functions = new Map();
    this.frames = text.map((_, id) => {
      const key = text[id] * this.strings.length + module[id];
      const frame = {
        id,
        text: this.strings[text[id]],
        module: this.strings[module[id]],
        kind: language[id] ? 'script' : KINDS[kind[id]],
        inlined: Boolean(inlined[id]),
        isCode: kind[id] < KINDS.indexOf('process'),
        fn: functions.get(key),
      };
      if (!frame.fn) functions.set(key, frame.fn = frame);
      return frame;
    });
  }

  linkNodes(depths) {
    const path = [0];
    this.parent = new Uint32Array(this.size);
    this.end = new Uint32Array(this.size).fill(this.size);
    for (let node = 1; node < this.size; node++) {
      while (path.length > depths[node]) this.end[path.pop()] = node;
      this.parent[node] = path[path.length - 1];
      path.push(node);
    }
  }

  frameOf(node) {
    return this.frames[this.nodes.frame[node]];
  }

  sourceOf(node) {
    const file = this.strings[this.nodes.file[node]];
    return file && this.nodes.line[node] ? `${file}:${this.nodes.line[node]}` : file;
  }

  childrenOf(node) {
    const children = [];
    for (let child = node + 1; child < this.end[node]; child = this.end[child]) {
      children.push(child);
    }
    return children;
  }
}
