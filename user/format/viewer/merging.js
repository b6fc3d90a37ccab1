/*
 * What a page that would have been too large has in the place of its narrowest frames: see
 * flame_merge.h. Of their functions it knows the values, but neither the process nor the time.
 */
/* global readLetters */
/* exported Merging, OUTSIDE_MERGED, atLeast */

const OUTSIDE_MERGED = 'outside merged frames';

/* In the order of enum sample_state. */
const STUB_STATES = [undefined, 'sleeping', 'preempted'];

/* A figure too small to show, such as "<0.01%", is at least 0. */
function atLeast(isPartial, text) {
  return isPartial ? `≥${text.replace(/^<0\.0*1/, '0')}` : text;
}

class Merging {
  constructor({ frame, before, kept, hasMerged, states, columns }, frames) {
    Object.assign(this, { before, kept, states: readLetters(states) });
    this.columns = columns.map(({ widest, self, total }) =>
      ({ widest, self: readLetters(self, Float64Array), total: readLetters(total, Float64Array) }));
    Object.assign(frames[frame], { kind: 'merged', fn: frames[frame] });
    const flags = readLetters(hasMerged);
    this.frames = frames.filter(({ id }) => flags[id]);
    for (const each of this.frames) each.fn.hasMerged = true;
  }

  stateOf(stub) {
    return STUB_STATES[this.states[stub]];
  }
}
