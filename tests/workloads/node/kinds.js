// kinds.js ADDON SECONDS: spins in a builtin's callback, a regular expression, WebAssembly, an
// addon and its callback, and two workers, whose scripts and functions have the same numbers.
'use strict';

const { Worker } = require('worker_threads');
const { warmUp, cpuSeconds, spin } = require('./workload');

const addon = require(process.argv[2]);
const text = 'ab'.repeat(20000);
const numbers = [3, 1, 2];

// (func (export 'count') (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
const wasm = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(
  '0061736d01000000' + '01050160017f00' + '03020100' + '07090105636f756e740000' +
  '0a10010e000340200041016b22000d000b0b', 'hex'))).exports;

function visit(x) {
  return spin(x, 30000);
}

function inBuiltin() {
  numbers.sort((a, b) => visit(a) - visit(b));
}

function inRegExp() {
  return /^(?:a|b)*c/.test(text);
}

function inWasm() {
  wasm.count(300000);
}

function calledBack() {
  return spin(1, 50000);
}

function inAddon() {
  addon.down(calledBack);
}

function round() {
  inBuiltin();
  inRegExp();
  inWasm();
  inAddon();
}

function startWorker(name) {
  return new Worker(`
    function ${name}() { for (let i = 0, x = 0; i < 2e8; i++) globalThis.sink = x ^= i; }
    ${name}();`, { eval: true });
}

function work() {
  for (const end = cpuSeconds() + Number(process.argv[3]); cpuSeconds() < end;)
    round();
  startWorker('left').on('exit', () => startWorker('right'));
}

warmUp(round, work);
