/* Where to cut long names so that they can still be told apart. */
/* global element, fill */
/* exported findDifferences, shortenName, fillName */

const IN_WORD = /[\p{L}\p{N}_]/u;
const LONGEST_WORD = 12;
/* In letters. Fewer than these are not worth a second cut. */
const SHORTEST_LABEL = 6, SHORTEST_HEAD = 9;

/* For each text, how far it is the same as another. Its nearest is a neighbour once sorted. */
function findDifferences(texts) {
  const sorted = [...new Set(texts)].sort();
  const differences = new Map(sorted.map(text => [text, 0]));
  for (let i = 1; i < sorted.length; i++) {
    const before = sorted[i - 1], text = sorted[i];
    let same = 0;
    while (same < before.length && before[same] === text[same]) same++;
    differences.set(text, same).set(before, Math.max(same, differences.get(before)));
  }
  return differences;
}

/* Of the word at @at, if that is within @reach. It is never inside a surrogate pair. */
function startOfWord(text, at, reach = LONGEST_WORD) {
  const continues = index => /[\udc00-\udfff]/.test(text[index]) ||
    at - index < reach && IN_WORD.test(text[index - 1]);
  let start = Math.min(at, text.length - 1);
  while (start > 0 && continues(start)) start--;
  return start;
}

/* Cuts the end off @text, and its middle too if the word at @differsAt would be lost. */
function shortenName(text, differsAt, room, widthOf) {
  const cutEnd = (part, limit) => {
    let used = 0, length = 0, cutAt = 0;
    for (const letter of part) {
      used += widthOf(letter);
      if (used > limit) return cutAt ? `${part.slice(0, cutAt)}…` : '';
      length += letter.length;
      if (used + widthOf('…') <= limit) cutAt = length;
    }
    return part;
  };
  const plain = cutEnd(text, room);
  if (plain === text || plain.length < SHORTEST_LABEL || differsAt < plain.length - 2) return plain;
  const start = startOfWord(text, differsAt, Math.min(LONGEST_WORD, plain.length / 3));
  const tail = cutEnd(text.slice(start), 0.7 * room);
  const left = [...tail].reduce((rest, letter) => rest - widthOf(letter), room);
  return (cutEnd(text.slice(0, start), left) || '…') + tail;
}

/* The same for an element, which keeps the whole text: the style sheet shrinks the head first. */
function fillName(parent, text, differsAt) {
  const start = startOfWord(text, differsAt);
  const headLength = start >= SHORTEST_HEAD ? start : 0;
  return fill(parent, [
    headLength && element('span', { className: 'head' }, text.slice(0, headLength)),
    element('span', {}, text.slice(headLength)),
  ]);
}
