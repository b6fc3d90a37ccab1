// What the workloads for Node.js share.
'use strict';

const fs = require('fs');

// Keeps working until the test has seen that the profiler knows this runtime.
function warmUp(work, then) {
  let isReleased = !process.env.WORKLOAD_GATED;

  function goOn() {
    if (isReleased) {
      then();
    } else {
      work();
      setImmediate(goOn);
    }
  }

  if (!isReleased) {
    fs.writeSync(1, 'ready\n');
    process.stdin.on('end', () => { isReleased = true; });
    process.stdin.once('data', () => { isReleased = true; process.stdin.destroy(); });
  }
  setImmediate(goOn);
}

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function spin(x, rounds) {
  for (let i = 0; i < rounds; i++)
    x = (Math.imul(x, x) + i) & 0xffffff;
  return x;
}

module.exports = { warmUp, cpuSeconds, spin };
