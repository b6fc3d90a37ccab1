/* The timeline above the graph, and the range of it that the mouse or the keys choose. */
/* global byId, onDrag, showTooltip, hideTooltip */
/* exported Strip */

function rangeBetween(a, b) {
  return { first: Math.min(a, b), end: Math.max(a, b) + 1 };
}

class Strip {
  /* @onChoose(range, isNew) is told whether the range is a new one, or the last one moved. */
  constructor(timeline, onChoose) {
    Object.assign(this, { timeline, onChoose, element: byId('strip'), range: null });
    this.anchor = 0; // the end of the range that stays while the other moves
    byId('timeline').hidden = false;
    const dragged = event => rangeBetween(this.anchor, this.stepAt(event));
    onDrag(this.element, {
      onStart: event => {
        this.anchor = this.stepAt(event);
      },
      onMove: event => this.showRange(dragged(event)),
      onEnd: event => onChoose(dragged(event), true),
      onCancel: () => this.showRange(this.range),
    });
    this.element.addEventListener('pointermove', event =>
      showTooltip(this.chart.describeStep(this.stepAt(event)), event.clientX, event.clientY));
    this.element.addEventListener('pointerleave', hideTooltip);
    this.element.addEventListener('keydown', event => this.pressKey(event));
    this.element.setAttribute('aria-valuemax', timeline.steps - 1);
  }

  stepAt({ clientX }) {
    const { left, width } = this.element.getBoundingClientRect();
    return this.timeline.stepAt((clientX - left) / width);
  }

  /* A key moves the range. With Shift it moves one end. */
  pressKey(event) {
    const { steps } = this.timeline, page = Math.ceil(steps / 10);
    const distance = {
      ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page, Home: -steps, End: steps,
    }[event.key];
    if (!distance || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const within = (step, last) => Math.max(0, Math.min(step, last));
    const { first, end } = this.range || { first: -1, end: 0 };
    let range;
    if (event.shiftKey) {
      if (this.anchor !== end - 1) this.anchor = Math.max(0, first);
      const moving = this.anchor === first ? end - 1 : first;
      range = rangeBetween(this.anchor, within(moving + distance, steps - 1));
    } else {
      this.anchor = within(first + distance, steps - (end - first));
      range = { first: this.anchor, end: this.anchor + end - first };
    }
    this.onChoose(range, !this.range);
  }

  show(chart, { range, comparison }) {
    Object.assign(this, { chart, range });
    this.showRange(range);
    byId('versus').setAttribute('aria-pressed', Boolean(comparison));
    byId('versus').disabled = !range || range.end - range.first === this.timeline.steps;
    byId('whole-run').disabled = !range;
  }

  showRange(range) {
    const { timeline, element } = this;
    const percent = time => `${100 * time / timeline.lengthNs}%`;
    const options = range ? timeline.optionsFor(range) : '';
    byId('range').textContent = options;
    byId('range').hidden = byId('selection').hidden = !range;
    byId('range-hint').hidden = Boolean(range);
    element.setAttribute('aria-valuenow', range ? range.first : 0);
    element.setAttribute('aria-valuetext', options || 'The whole run');
    if (!range) return;
    byId('selection').style.left = percent(timeline.startOf(range.first));
    byId('selection').style.width = percent(timeline.lengthOf(range));
  }
}
