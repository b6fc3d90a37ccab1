/*
 * The values of one column, split by source line, process and step: see html_parts.h. A group has
 * the entries from first[group] to first[group + 1]. A range is the steps from `first` to `end`.
 */
/* global readLetters */
/* exported Parts, CULPRITS_LINE */

const CULPRITS_LINE = -1;

class Parts {
  constructor(text, isTimed) {
    Object.assign(this, { node: [], file: [], line: [], process: [], first: [0] });
    Object.assign(this, { step: [], value: [] });
    const numbers = readLetters(text, Float64Array);
    let at = 0;
    const next = () => numbers[at++];
    for (let node = 0; at < numbers.length;) {
      this.node.push(node += next());
      const line = next() - 1;
      this.line.push(line);
      this.file.push(line === CULPRITS_LINE ? 0 : next());
      this.process.push(isTimed ? next() : 0);
      for (let count = isTimed ? next() : 1, step = 0; count; count--) {
        this.step.push(step += isTimed ? next() : 0);
        this.value.push(next());
      }
      this.first.push(this.value.length);
    }
  }

  get groups() {
    return this.node.length;
  }

  /* Without a @range, all of it. */
  valueIn(group, range) {
    let sum = 0;
    for (let entry = this.first[group]; entry < this.first[group + 1]; entry++) {
      const step = this.step[entry];
      if (!range || step >= range.first && step < range.end) sum += this.value[entry];
    }
    return sum;
  }

  byNode(nodes, range) {
    const values = new Float64Array(nodes);
    this.node.forEach((node, group) => {
      values[node] += this.valueIn(group, range);
    });
    return values;
  }

  /* A value for each step, by the key that @keyOf gives a group. It leaves one out with null. */
  bySteps(steps, keyOf) {
    const series = new Map();
    for (let group = 0; group < this.groups; group++) {
      const key = keyOf(group);
      if (key === null) continue;
      if (!series.has(key)) series.set(key, new Float64Array(steps));
      const values = series.get(key);
      for (let entry = this.first[group]; entry < this.first[group + 1]; entry++) {
        values[this.step[entry]] += this.value[entry];
      }
    }
    return series;
  }
}
