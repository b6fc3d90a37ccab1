/* Where boxes go: rows of cells, each row from left to right. */
/* exported layOut */

const NARROWEST_CELL = 1; // pixels

/*
 * @zoomed and the boxes above it take the whole width. The children of a box that are too narrow
 * to draw share one cell, which has `narrow` in place of `box`.
 */
function layOut(zoomed, width) {
  const rows = [];
  for (let box = zoomed; box; box = box.parent) rows.push([{ box, x: 0, width }]);
  rows.reverse();

  const scale = width / zoomed.width;
  for (;;) {
    const row = [];
    for (const cell of rows[rows.length - 1]) {
      if (cell.box) placeChildren(row, cell.box.children, cell.x, scale);
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

function placeChildren(row, children, left, scale) {
  let x = left, placed = 0;
  for (const box of children) {
    const width = box.width * scale;
    if (width < NARROWEST_CELL) break;
    row.push({ box, x, width });
    x += width;
    placed++;
  }
  if (placed === children.length) return;
  const narrow = children.slice(placed).filter(box => box.width);
  if (narrow.length) {
    row.push({ narrow, x, width: scale * narrow.reduce((sum, box) => sum + box.width, 0) });
  }
}
