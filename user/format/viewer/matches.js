/* The frames that a search or a row of the table picks out, and the stacks that have one. */
/* global WIDTH */
/* exported Matches, searchTest */

/* Text that some name contains is taken literally: "[unknown]" is no character class. */
function searchTest(frames, query) {
  const lowerCase = query.toLowerCase();
  const contains = frame => frame.text.toLowerCase().includes(lowerCase) ||
    frame.module.toLowerCase() === lowerCase;
  if (frames.some(contains)) return contains;
  try {
    const pattern = new RegExp(query, 'i');
    return frame => pattern.test(frame.text);
  } catch (error) {
    return contains;
  }
}

class Matches {
  constructor(stacks, test) {
    const { frames, nodes, parent, size } = stacks.profile;
    this.frames = frames.map(test);
    this.atOrAbove = new Uint8Array(size);
    this.atOrBelow = new Uint8Array(size);
    this.width = 0;
    for (let node = 1; node < size; node++) {
      this.atOrBelow[node] = this.frames[nodes.frame[node]] && stacks.total[WIDTH][node] > 0;
      this.atOrAbove[node] = this.atOrBelow[node] | this.atOrAbove[parent[node]];
      if (this.atOrAbove[node]) this.width += stacks.own[WIDTH][node];
    }
    for (let node = size - 1; node > 0; node--) {
      this.atOrBelow[parent[node]] |= this.atOrBelow[node];
    }
  }

  has(frame) {
    return Boolean(frame) && this.frames[frame.id];
  }
}
