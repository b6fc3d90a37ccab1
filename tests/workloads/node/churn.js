// churn.js SECONDS: makes a function, runs it, and has it collected, over and over. They differ
// only in their names: even() always calls a guestE, and odd() a guestO. It needs --expose-gc.
'use strict';

const { warmUp, cpuSeconds } = require('./workload');

function make(name, round) {
  return (0, eval)(`(function ${name}() { // ${round}
    let kept = [];
    for (let i = 0; i < 300000; i++) kept[i & 1023] = { i };
    return kept.length;
  })`);
}

function even(guest) {
  return guest();
}

function odd(guest) {
  return guest();
}

function work() {
  const end = cpuSeconds() + Number(process.argv[2]);
  for (let round = 0; cpuSeconds() < end; round++) {
    even(make(`guestE${round % 90}`, round));
    odd(make(`guestO${round % 90}`, round));
    global.gc();
  }
}

warmUp(make('first', 0), work);
