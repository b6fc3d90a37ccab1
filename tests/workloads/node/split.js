// split.js SECONDS: three functions that take 50, 30 and 20% of the time.
'use strict';

const { warmUp, cpuSeconds, spin } = require('./workload');

const SIZE = 997;

class Cart {
  total(x) {
    return spin(x, 5 * SIZE);
  }
}

function tax(x) {
  return spin(x, 3 * SIZE);
}

const ship = x => spin(x, 2 * SIZE);

function checkOut() {
  const cart = new Cart();
  for (let i = 0; i < 100; i++)
    exports.sink = ship(tax(cart.total(i)));
}

function work() {
  for (const end = cpuSeconds() + Number(process.argv[2]); cpuSeconds() < end;)
    checkOut();
}

warmUp(checkOut, work);
