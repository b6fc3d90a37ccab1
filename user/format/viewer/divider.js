/* The edge between the graph and the table, which the mouse or the arrow keys move. */
/* global byId, onDrag */
/* exported bindDivider, showPanelWidth */

const PANEL_STEP = 40; // pixels

/* 0 leaves it to the style sheet, which also sets its limits. */
function showPanelWidth(width) {
  byId('functions').style.setProperty('--width', width ? `${width}px` : null);
}

function bindDivider(onResize) {
  const divider = byId('divider'), panel = byId('functions');
  const resize = width => showPanelWidth(Math.max(1, Math.round(width)));
  onDrag(divider, {
    onMove: ({ clientX }) => resize(panel.getBoundingClientRect().right - clientX),
    onEnd: () => onResize(panel.offsetWidth),
  });
  divider.addEventListener('keydown', event => {
    const direction = { ArrowLeft: 1, ArrowRight: -1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    resize(panel.offsetWidth + direction * PANEL_STEP);
    onResize(panel.offsetWidth);
  });
}
