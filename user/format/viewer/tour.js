/* The way through all boxes that match, however narrow, and the zoom that shows each. */
/* global Heap */
/* exported Tour */

/* Bottom-up, a common letter matches millions of boxes. So they are found only this far ahead. */
const LOOK_AHEAD = 2000;
/* In pixels: a match is left where it is from the first, and else zoomed to the second. */
const WIDE_ENOUGH_TO_SEE = 8, WIDE_ENOUGH_TO_READ = 80;

/* The widest first: no box is wider than its parent. The boxes of @except are left out. */
function* matchesWithin(top, matches, except) {
  const waiting = new Heap((a, b) =>
    b.box.width - a.box.width || b.box.depth - a.box.depth || a.arrival - b.arrival);
  let arrival = 0;
  const add = box => {
    if (box === except || !box.width || !box.leadsTo(matches)) return;
    waiting.add({ box, arrival: arrival++ });
  };
  add(top);
  while (waiting.size) {
    const { box } = waiting.take();
    if (box.isMatch(matches)) yield box;
    box.children.forEach(add);
  }
}

function* matchesFrom(first, root, matches) {
  yield* matchesWithin(first, matches, null);
  yield* matchesWithin(root, matches, first);
}

class Tour {
  /* @home is the zoom to stay at where possible. The matches within @first come first. */
  constructor(root, matches, home, first) {
    Object.assign(this, { root, matches, home, zoomed: home });
    this.finder = matchesFrom(first, root, matches);
    this.boxes = [];
    this.isComplete = false;
    this.at = -1;
  }

  get current() {
    return this.boxes[this.at];
  }

  /* A zoom of the reader's own begins another tour, unless it is to look at the match. */
  suits(root, matches, zoomed) {
    return root === this.root && matches === this.matches &&
      (zoomed === this.zoomed || zoomed === this.current);
  }

  /* Moves `current`, and `zoomed` to what shows it in a graph of @pixels. */
  step(direction, pixels) {
    const { boxes } = this;
    const wanted = LOOK_AHEAD * (1 + Math.floor((this.at + 1) / LOOK_AHEAD));
    while (!this.isComplete && boxes.length < wanted) {
      const { value, done } = this.finder.next();
      if (done) this.isComplete = true;
      else boxes.push(value);
    }
    if (!boxes.length) return;
    const from = this.at < 0 && direction < 0 ? 0 : this.at;
    this.at = (from + direction + boxes.length) % boxes.length;
    this.zoomed = this.zoomFor(this.current, pixels);
  }

  zoomFor(box, pixels) {
    const { home, root } = this;
    const widthAt = zoomed => pixels * box.width / zoomed.width;
    const isSeen = box.isWithin(home) ? widthAt(home) >= WIDE_ENOUGH_TO_SEE : home.isWithin(box);
    if (isSeen) return home;
    return [root, ...box.path].find(zoomed => widthAt(zoomed) >= WIDE_ENOUGH_TO_READ) || box;
  }
}
