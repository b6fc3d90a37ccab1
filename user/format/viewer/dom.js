/* Builds the page's elements. A string always becomes a text node, never markup. */
/* exported byId, element, fill */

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
