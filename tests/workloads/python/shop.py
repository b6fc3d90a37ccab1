"""A Flask service with one quadratic function."""

import flask

app = flask.Flask(__name__)


def find_repeats(orders):
    seen, repeats = [], 0
    for order in orders:
        repeats += order in seen
        seen.append(order)
    return repeats


@app.route("/")
def index():
    return flask.jsonify(repeats=find_repeats([f"order-{n}" for n in range(1500)]))
