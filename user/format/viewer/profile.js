/*
 * The data that html.c wrote: a tree in arrays, each node before its children, so that a subtree
 * is a range of indices. Node 0 is above all processes.
 */
/* global readLetters, Parts, Timeline, Merging */
/* exported Profile */

/* In the order of enum label_kind. */
const KINDS = ['user', 'kernel', 'jit', 'process', 'marker', 'marker', 'lost', 'waker'];
const STATES = new Map([['[sleeping]', 'sleeping'], ['[preempted]', 'preempted']]);

function readColumns(texts) {
  return Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, readLetters(text)]));
}

class Profile {
  constructor(data) {
    // One for each column of values: all metrics with the first choice of frames, and so on.
    this.metrics = data.metrics;
    this.frameChoices = [...new Set(data.metrics.map(({ frames }) => frames))];
    this.metricCount = data.metrics.length / this.frameChoices.length;
    this.comparison = data.comparison;
    this.timeline = data.timeline && new Timeline(data.timeline, data.metrics[0].run);
    this.partTexts = data.parts || [];
    this.knownParts = [];
    this.strings = data.strings;
    const { own, ...columns } = data.nodes;
    this.nodes = readColumns(columns);
    this.nodes.own = own.map(text => readLetters(text, Float64Array));
    this.size = this.nodes.depth.length;
    this.readFrames(readColumns(data.frames));
    this.merging = data.merging && new Merging(data.merging, this.frames);
    this.linkNodes(this.nodes.depth);
    if (this.frames.some(({ isOfWaker }) => isOfWaker)) this.setWakersApart();
    this.findEnds(this.nodes.toCulprit);
  }

  /* A function is a name in a module, inlined or not. The first of its frames stands for it. */
  readFrames({ text, module, kind, inlined, language }) {
    const functions = new Map();
    this.frames = Array.from(text, (_, id) => {
      const key = text[id] * this.strings.length + module[id];
      const frame = {
        id,
        text: this.strings[text[id]],
        module: this.strings[module[id]],
        kind: language[id] ? 'script' : KINDS[kind[id]],
        inlined: Boolean(inlined[id]),
        isCode: kind[id] < KINDS.indexOf('process'),
        isOfWaker: KINDS[kind[id]] === 'waker',
        state: STATES.get(this.strings[text[id]]),
        fn: functions.get(key),
        hasMerged: false, // of a function: some of its calls are in merged frames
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

  /* In a waker's stack each function has a twin, so that it never merges with the waiter's. */
  setWakersApart() {
    const { frames, nodes, parent } = this;
    const count = frames.length;
    for (let id = 0; id < count; id++) {
      frames.push({ ...frames[id], id: count + id, isOfWaker: true, state: undefined });
      frames[count + id].fn = frames[count + frames[id].fn.id];
    }
    for (let node = 1; node < this.size; node++) {
      if (parent[node] && this.frameOf(parent[node]).isOfWaker) nodes.frame[node] += count;
    }
  }

  /*
   * For a stack that ends at a node: its leaf is the last node before the marker of a wait and the
   * waker, and its culprit has it as Self. See culprit.h.
   */
  findEnds(toCulprit) {
    const { parent, size } = this;
    this.leaf = new Uint32Array(size);
    this.culprit = new Uint32Array(size);
    this.hasCulprits = false; // other than where a stack ends
    for (let node = 1; node < size; node++) {
      const { state, isOfWaker, kind } = this.frameOf(node);
      const isAfterLeaf = parent[node] &&
        (state || isOfWaker || kind === 'merged' && this.frameOf(parent[node]).state);
      this.leaf[node] = isAfterLeaf ? this.leaf[parent[node]] : node;
      let culprit = node;
      for (let levels = toCulprit[node]; levels; levels--) culprit = parent[culprit];
      this.culprit[node] = culprit;
      if (culprit !== node) this.hasCulprits = true;
    }
  }

  frameOf(node) {
    return this.frames[this.nodes.frame[node]];
  }

  /* It stands for frames that were merged. */
  isStub(node) {
    return Boolean(this.merging) && this.frameOf(node).kind === 'merged';
  }

  /* Of a stack that ends at @node: 'sleeping', 'preempted', or undefined if it was running. */
  stateOf(node) {
    if (this.isStub(node)) return this.merging.stateOf(node);
    return this.leaf[node] === node ? undefined : this.frameOf(node).state || 'sleeping';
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

  partsOf(column) {
    if (!this.knownParts[column]) {
      this.knownParts[column] = new Parts(this.partTexts[column] || '', Boolean(this.timeline));
    }
    return this.knownParts[column];
  }
}
