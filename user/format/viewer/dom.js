/* Builds the page's elements. A string always becomes a text node, never markup. */
/* exported byId, element, fill, onDrag */

function byId(id) {
  return document.getElementById(id);
}

/* Children that are false or empty are left out. */
function fill(parent, children) {
  parent.textContent = '';
  for (const child of children) {
    if (child) parent.append(child);
  }
  return parent;
}

function element(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), children);
}

/* From a press of the main button on @target until it is let go, wherever the pointer goes. */
function onDrag(target, { onStart = () => {}, onMove, onEnd, onCancel = onEnd }) {
  let isDragging = false;
  target.addEventListener('pointerdown', event => {
    if (event.button) return;
    isDragging = true;
    target.setPointerCapture(event.pointerId);
    onStart(event);
  });
  const handlers = { pointermove: onMove, pointerup: onEnd, pointercancel: onCancel };
  for (const [type, handler] of Object.entries(handlers)) {
    target.addEventListener(type, event => {
      if (!isDragging) return;
      isDragging = type === 'pointermove';
      handler(event);
    });
  }
}
