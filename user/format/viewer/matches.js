/* The frames that a search or a row of the table picks out, and the nodes that lead to them. */
/* global WIDTH, OUTSIDE_MERGED */
/* exported Matches, readQuery, nameOfMatch */

/* As patterns, "[incomplete]", "operator()" and "operator||" would match nearly anything. */
const LOOKS_LIKE_NAME = /^\[[^\]]*\]$|\(\)|\|\|/;
const HAS_PATTERN_SIGNS = /[\\^$.*+?|([{]/;

/* A test of frames. Text that some name contains is taken literally. */
function readQuery(frames, query) {
  const lowerCase = query.toLowerCase();
  const literal = {
    test: frame => frame.text.toLowerCase().includes(lowerCase) ||
      frame.module.toLowerCase() === lowerCase,
    isPattern: false,
  };
  if (!HAS_PATTERN_SIGNS.test(query) || LOOKS_LIKE_NAME.test(query) || frames.some(literal.test)) {
    return literal;
  }
  try {
    const pattern = new RegExp(query, 'i');
    return { test: frame => pattern.test(frame.text), isPattern: true };
  } catch (error) {
    return literal;
  }
}

function nameOfMatch({ isPartial }) {
  return isPartial ? `Match ${OUTSIDE_MERGED}` : 'Match';
}

class Matches {
  constructor(stacks, test) {
    const { frames, nodes, parent, leaf, size } = stacks.profile;
    this.frames = frames.map(frame => frame.kind !== 'merged' && test(frame));
    // Merged frames may have more of them.
    this.isPartial = stacks.hasMerged && stacks.profile.merging.frames.some(test);
    this.at = new Uint8Array(size);
    this.atOrAbove = new Uint8Array(size);
    this.atOrBelow = new Uint8Array(size);
    this.afterLeaf = new Uint8Array(size); // at or above, in the marker of a wait or in its waker
    for (let node = 1; node < size; node++) {
      const isMatch = this.at[node] = Number(this.frames[nodes.frame[node]]);
      this.atOrAbove[node] = isMatch | this.atOrAbove[parent[node]];
      if (isMatch && stacks.total[WIDTH][node]) this.atOrBelow[node] = 1;
      if (leaf[node] !== node) this.afterLeaf[node] = isMatch | this.afterLeaf[parent[node]];
    }
    for (let node = size - 1; node > 0; node--) {
      this.atOrBelow[parent[node]] |= this.atOrBelow[node];
    }
  }

  has(frame) {
    return Boolean(frame) && Boolean(this.frames[frame.id]);
  }
}
