/* A priority queue. What @compare would sort first is taken first. */
/* exported Heap */

class Heap {
  constructor(compare) {
    this.compare = compare;
    this.items = [];
  }

  get size() {
    return this.items.length;
  }

  add(item) {
    const { items, compare } = this;
    let at = items.length;
    for (; at && compare(item, items[(at - 1) >> 1]) < 0; at = (at - 1) >> 1) {
      items[at] = items[(at - 1) >> 1];
    }
    items[at] = item;
  }

  take() {
    const { items, compare } = this;
    const [first] = items, last = items.pop();
    let at = 0;
    for (let child = 1; child < items.length; at = child, child = 2 * at + 1) {
      if (child + 1 < items.length && compare(items[child + 1], items[child]) < 0) child++;
      if (compare(last, items[child]) <= 0) break;
      items[at] = items[child];
    }
    if (items.length) items[at] = last;
    return first;
  }
}
