// service.js PORT: as service.py.
'use strict';

const http = require('http');
const zlib = require('zlib');

function dearest(count) {
  const text = Array.from({ length: count },
    (_, number) => `item${number}=${Math.floor(1000 * Math.random())}`).join(' ');
  const orders = [...text.matchAll(/(\w+)=(\d+)/g)].map(
    ([, name, price]) => ({ name, price: Number(price) }));
  return orders.sort((a, b) => b.price - a.price).slice(0, count / 2);
}

http.createServer((request, response) => {
  const count = Number(new URL(request.url, 'http://localhost').searchParams.get('count'));
  response.end(zlib.gzipSync(JSON.stringify(dearest(count)), { level: 1 }));
}).listen(Number(process.argv[2]), '127.0.0.1');
