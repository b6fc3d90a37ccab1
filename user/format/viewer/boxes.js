/*
 * The tree that is drawn. A box merges nodes of the profile that have one frame, and finds its
 * children only when it is wide enough to show them. So no view costs more than is seen of it.
 */
/* global WIDTH, formatCount, isLeftover */
/* exported rootBox, nameOfNarrow */

function addValues(sum, values, node) {
  for (let channel = 0; channel < 3; channel++) sum[channel] += values[channel][node];
}

function areProcesses(boxes) {
  return boxes.every(({ frame }) => frame.kind === 'process');
}

function nameOfNarrow(boxes) {
  if (boxes.length === 1) return boxes[0].frame.text;
  return `${formatCount(boxes.length)} ${areProcesses(boxes) ? 'processes' : 'narrow frames'}`;
}

class Box {
  constructor(stacks, parent, frame) {
    this.stacks = stacks;
    this.parent = parent;
    this.frame = frame; // null for the box of everything
    this.depth = parent ? parent.depth + 1 : 0;
    this.nodes = [];
    this.values = [0, 0, 0];
    this.heaviestNode = 0;
    this.heaviestWidth = 0;
    this.knownChildren = null;
  }

  get width() {
    return this.values[WIDTH];
  }

  /* Merged frames may have more of it. That is never so for one place in the tree of calls. */
  get isPartial() {
    if (!this.stacks.hasMerged) return false;
    let box = this;
    for (; box.parent; box = box.parent) {
      if (box.frame.kind === 'merged') return false;
      if (!box.parent.hasWholeChildren) return true;
    }
    return Boolean(box.frame) && box.frame.hasMerged;
  }

  /* The widest first. */
  get children() {
    if (!this.knownChildren) {
      const byFrame = new Map();
      this.distribute(node => {
        const frame = this.stacks.profile.frameOf(node);
        let child = byFrame.get(frame);
        if (!child) byFrame.set(frame, child = new this.constructor(this.stacks, this, frame));
        return child;
      });
      this.knownChildren = [...byFrame.values()].sort((a, b) => b.width - a.width);
    }
    return this.knownChildren;
  }

  /* From the root's child down to this box. */
  get path() {
    const path = [];
    for (let box = this; box.parent; box = box.parent) path.push(box);
    return path.reverse();
  }

  /* For follow(): the ids of the frames on its path. */
  get address() {
    return this.path.map(({ frame }) => frame.id).join('.');
  }

  /* Goes down as far as the frames exist. */
  follow(address) {
    let box = this;
    for (const id of address ? address.split('.').map(Number) : []) {
      const child = id < 0 ? box.processesFrom(-id - 1)
        : box.children.find(({ frame }) => frame.id === id);
      if (!child || !child.width) break;
      box = child;
    }
    return box;
  }

  isWithin(other) {
    let box = this;
    while (box.depth > other.depth) box = box.parent;
    return box === other;
  }

  isMatch(matches) {
    return matches.has(this.frame);
  }

  processesFrom() {
    return null;
  }

  count(node, values, index) {
    this.nodes.push(node);
    addValues(this.values, values, index);
    if (values[WIDTH][index] > this.heaviestWidth) {
      this.heaviestWidth = values[WIDTH][index];
      this.heaviestNode = node;
    }
  }
}

/* Its children are what it calls. */
class CalleeBox extends Box {
  add(node) {
    this.count(node, this.stacks.total, node);
  }

  distribute(childFor) {
    const { end } = this.stacks.profile;
    for (const node of this.nodes) {
      for (let child = node + 1; child < end[node]; child = end[child]) {
        if (!this.stacks.isEmpty(child)) childFor(child).add(child);
      }
    }
  }

  get hasCallees() {
    return true;
  }

  get hasWholeChildren() {
    return this.nodes.length === 1;
  }

  /* One box for the children from @index on, if those are processes. Its id is below 0. */
  processesFrom(index) {
    this.groups = this.groups || new Map();
    if (this.groups.has(index)) return this.groups.get(index);
    const members = this.children.slice(index).filter(({ width, frame }) =>
      width && !isLeftover(frame));
    if (!members.length || !areProcesses(members)) return null;
    const frame = { id: -index - 1, text: nameOfNarrow(members), module: '', kind: 'process' };
    const group = new CalleeBox(this.stacks, this, frame);
    for (const { nodes } of members) nodes.forEach(node => group.add(node));
    this.groups.set(index, group);
    return group;
  }

  leadsTo(matches) {
    return this.nodes.some(node => matches.atOrBelow[node]);
  }

  /* Of the stacks that have a match here or further on. Each counts once. */
  matchedValues(matches) {
    const { profile: { end }, total } = this.stacks;
    const values = [0, 0, 0];
    for (const top of this.nodes) {
      for (let node = top; node < end[top]; node = matches.at[node] ? end[node] : node + 1) {
        if (matches.at[node]) addValues(values, total, node);
      }
    }
    return values;
  }
}

/* Its children are its callers. Each node carries up the value of the node that it began at. */
class CallerBox extends Box {
  constructor(stacks, parent, frame, weights = parent.weights) {
    super(stacks, parent, frame);
    this.weights = weights;
    this.origins = [];
  }

  add(node, origin = node) {
    this.origins.push(origin);
    this.count(node, this.weights, origin);
  }

  distribute(childFor) {
    this.nodes.forEach((node, i) => {
      const next = this.frame ? this.stacks.profile.parent[node] : node;
      if (next) childFor(next).add(next, this.origins[i]);
    });
  }

  /* The callers of a frame that was kept were all kept. */
  get hasWholeChildren() {
    return Boolean(this.frame);
  }

  /* The marker of a wait and its waker are not drawn this way up, so the leaf stands for them. */
  endsInMatch(matches, i) {
    return this.weights === this.stacks.own && matches.afterLeaf[this.origins[i]];
  }

  isMatch(matches) {
    return super.isMatch(matches) ||
      this.depth === 1 && this.nodes.some((_, i) => this.endsInMatch(matches, i));
  }

  leadsTo(matches) {
    return this.nodes.some((node, i) =>
      matches.atOrAbove[node] || this.depth <= 1 && this.endsInMatch(matches, i));
  }

  matchedValues(matches) {
    const values = [0, 0, 0];
    this.nodes.forEach((node, i) => {
      const isMatched = matches.atOrAbove[node] || this.endsInMatch(matches, i);
      if (isMatched) addValues(values, this.weights, this.origins[i]);
    });
    return values;
  }
}

/* The root stands for all stacks, or for all calls of @merged if that is a function. */
function rootBox(stacks, bottomUp, merged) {
  const root = bottomUp
    ? new CallerBox(stacks, null, merged, merged ? stacks.total : stacks.own)
    : new CalleeBox(stacks, null, merged);
  if (merged) {
    for (const node of stacks.outermostCalls(merged)) root.add(node);
  } else if (bottomUp) {
    for (let node = 1; node < stacks.profile.size; node++) {
      if (!stacks.isEmpty(node, stacks.own)) root.add(stacks.profile.leaf[node], node);
    }
  } else {
    root.add(0);
  }
  return root;
}
