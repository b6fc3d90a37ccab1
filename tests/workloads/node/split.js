// split.js SECONDS: three functions that take 50, 30 and 20% of the time.
'use strict';

const { warmUp, cpuSeconds } = require('./workload');

let size = 997;

class Cart {
  total(x) {
    return spin(x, 5 * size);
  }
}

function tax(x) {
  return spin(x, 3 * size);
}

const ship = x => spin(x, 2 * size);

// Each caller gets its own copy. All are equally fast, however they are aligned, only if a round
// waits for a long chain of products.
function spin(x, rounds) {
  for (let i = 0; i < rounds; i++)
    x = (Math.imul(Math.imul(Math.imul(x, x), x), x) + i) & 0xffffff;
  return x;
}

function checkOut() {
  const cart = new Cart();
  for (let i = 0; i < 100; i++) {
    size = 200 + size * 75 % 251; // Rounds of one length could keep step with the ticks.
    exports.sink = ship(tax(cart.total(i)));
  }
}

function work() {
  for (const end = cpuSeconds() + Number(process.argv[2]); cpuSeconds() < end;)
    checkOut();
}

warmUp(checkOut, work);
