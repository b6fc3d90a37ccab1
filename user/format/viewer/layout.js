/* Where boxes go: rows of cells, each row from left to right. */
/* exported layOut, marksOf, memberAt, isCrowd, MARK_WIDTH */

const NARROWEST_CELL = 1; // pixels
const NARROWEST_CROWD = 34;
const MARK_WIDTH = 2;

/*
 * @zoomed and the boxes above it take the whole width. The children of a box that are too narrow
 * to draw share one cell, which has `narrow` in place of `box`.
 */
function layOut(zoomed, width) {
  const rows = [];
  for (let box = zoomed; box; box = box.parent) rows.push([{ box, x: 0, width, depth: box.depth }]);
  rows.reverse().forEach(([cell], depth) => {
    cell.above = depth ? rows[depth - 1][0] : null;
  });

  const scale = width / zoomed.width;
  for (;;) {
    const row = [];
    for (const cell of rows[rows.length - 1]) {
      if (cell.box || cell.group) placeChildren(row, cell, scale);
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

function placeChildren(row, above, scale) {
  const parent = above.box || above.group, { children } = parent, depth = above.depth + 1;
  let { x } = above, placed = 0;
  for (const box of children) {
    const width = box.width * scale;
    if (width < NARROWEST_CELL) break;
    row.push({ box, x, width, depth, above });
    x += width;
    placed++;
  }
  if (placed === children.length) return;
  const narrow = children.slice(placed).filter(box => box.width);
  const width = scale * narrow.reduce((sum, box) => sum + box.width, 0);
  const cell = { narrow, x, width, depth, above };
  // Many small processes mostly run the same code, which is wide enough to draw once merged.
  if (isCrowd(cell)) cell.group = parent.processesFrom(placed);
  if (narrow.length) row.push(cell);
}

/* A cell of narrow boxes that is itself wide. */
function isCrowd({ narrow, width }) {
  return Boolean(narrow) && width >= NARROWEST_CROWD;
}

/* The narrow boxes of a cell that @isWanted(box, x, the last found) takes, with their x. */
function members({ narrow, x, width }, isWanted) {
  const scale = width / narrow.reduce((sum, box) => sum + box.width, 0);
  const found = [];
  let left = x;
  for (const box of narrow) {
    if (isWanted(box, left, found[found.length - 1])) found.push({ box, x: left });
    left += box.width * scale;
  }
  return found;
}

function memberAt(cell, x) {
  const before = members(cell, (_, left) => left <= x);
  return cell.narrow[Math.max(0, before.length - 1)];
}

/* Where a match is marked, though it is too narrow to draw. */
function marksOf(cell, matches) {
  if (!cell.narrow || !matches) return [];
  return members(cell, (box, x, last) =>
    (!last || x >= last.x + MARK_WIDTH) && box.leadsTo(matches));
}
