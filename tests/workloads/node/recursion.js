// recursion.js DEPTH SECONDS: two functions call each other, and the last one spins.
'use strict';

const { warmUp, cpuSeconds, spin } = require('./workload');

function bottom() {
  return spin(1, 100000);
}

function ping(depth) {
  return depth === 1 ? bottom() : pong(depth - 1) + 1;
}

function pong(depth) {
  return depth === 1 ? bottom() : ping(depth - 1) + 1;
}

function work() {
  for (const end = cpuSeconds() + Number(process.argv[3]); cpuSeconds() < end;)
    exports.sink = ping(Number(process.argv[2]));
}

warmUp(() => ping(2), work);
