/*
 * The tree that is drawn. A box merges nodes of the profile that have one frame, and finds its
 * children only when it is wide enough to show them. So no view costs more than is seen of it.
 */
/* global WIDTH */
/* exported rootBox */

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

  /* Goes down by the ids of frames, as far as they exist. */
  follow(ids) {
    let box = this;
    for (const id of ids) {
      const child = box.children.find(({ frame }) => frame.id === id);
      if (!child || !child.width) break;
      box = child;
    }
    return box;
  }

  count(node, values, index) {
    this.nodes.push(node);
    for (let channel = 0; channel < 3; channel++) this.values[channel] += values[channel][index];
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

  get ownWidth() {
    return this.nodes.reduce((sum, node) => sum + this.stacks.own[WIDTH][node], 0);
  }

  leadsTo(matches) {
    return this.nodes.some(node => matches.atOrBelow[node]);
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

  leadsTo(matches) {
    return this.nodes.some(node => matches.atOrAbove[node]);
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
      if (!stacks.isEmpty(node, stacks.own)) root.add(node);
    }
  } else {
    root.add(0);
  }
  return root;
}
