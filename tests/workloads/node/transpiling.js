// transpiling.js TYPESCRIPT SECONDS: has that compiler translate a part of itself, over and over.
'use strict';

const fs = require('fs');
const { cpuSeconds } = require('./workload');

const typescript = require(process.argv[2]);
const source = fs.readFileSync(process.argv[2], 'utf8').slice(0, 1500000);

for (const end = cpuSeconds() + Number(process.argv[3]); cpuSeconds() < end;)
  typescript.transpileModule(source, { compilerOptions: { target: 'es5' } });
