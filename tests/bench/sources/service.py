"""service.py PORT: answers GET /orders?count=N with the dearest of N orders, in gzipped JSON."""

import gzip
import json
import random
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse


def dearest(count):
    text = " ".join(f"item{number}={random.randrange(1000)}" for number in range(count))
    orders = [{"name": name, "price": int(price)}
              for name, price in re.findall(r"(\w+)=(\d+)", text)]
    return sorted(orders, key=lambda order: -order["price"])[:count // 2]


class Orders(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        count = int(parse_qs(urlparse(self.path).query)["count"][0])
        body = gzip.compress(json.dumps(dearest(count)).encode(), 1)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Orders).serve_forever()
