/* The source lines that the Self of a frame, or of a function, was spent on. */
/* global CULPRITS_LINE, WIDTH */
/* exported hottestLines, hottestLinesOfFunction */

const MOST_LINES = 5;

/* The hottest first, each with a short `text`, its whole `source` and a `value`. */
function hottestLines(stacks, nodes) {
  const { profile, column, range } = stacks;
  const self = stacks.self[WIDTH];
  const culprits = nodes.filter(node => self[node] && profile.nodes.file[node]);
  if (stacks.comparison || !culprits.length) return [];

  const lines = new Map();
  const add = (file, line, value) => {
    const key = line * profile.strings.length + file;
    if (!lines.has(key)) lines.set(key, { file, line, value: 0 });
    lines.get(key).value += value;
  };
  const addToOwnLine = (node, value) =>
    add(profile.nodes.file[node], profile.nodes.line[node], value);
  const isWanted = new Uint8Array(profile.size);
  for (const node of culprits) {
    isWanted[node] = 1;
    addToOwnLine(node, self[node]);
  }
  const parts = profile.partsOf(column);
  for (let group = 0; group < parts.groups; group++) {
    const culprit = profile.culprit[parts.node[group]];
    if (!isWanted[culprit] || parts.line[group] === CULPRITS_LINE) continue;
    const value = parts.valueIn(group, range);
    add(parts.file[group], parts.line[group], value);
    addToOwnLine(culprit, -value);
  }
  return [...lines.values()].filter(({ line, value }) => line && value > 0)
    .sort((a, b) => b.value - a.value).slice(0, MOST_LINES).map(({ file, line, value }) => {
      const source = `${profile.strings[file]}:${line}`;
      return { source, text: source.slice(source.lastIndexOf('/') + 1), value };
    });
}

function hottestLinesOfFunction(stacks, fn) {
  const { profile } = stacks, self = stacks.self[WIDTH];
  const nodes = [];
  for (let node = 1; node < profile.size; node++) {
    if (self[node] && profile.frameOf(node).fn === fn) nodes.push(node);
  }
  return hottestLines(stacks, nodes);
}
