// waits.js: waits for its input in a function of its own.
'use strict';

const fs = require('fs');

function nap() {
  fs.writeSync(1, 'ready\n');
  return fs.readSync(0, Buffer.alloc(1));
}

function wärme() {
  while (nap());
}

wärme();
