"""profile daemon --listen, as Prometheus, pprof and unruly clients see it."""

import contextlib
import http.client
import http.server
import os
import signal
import socket
import threading
from pathlib import Path

import pytest

from harness.daemon import PPROF, Daemon, answer_to
from harness.parca import assert_acceptable
from harness.profiler import RATE
from harness.programs import workload
from harness.sandbox import TIMEOUT, children_of, status_field, wait_until
from harness.saved import GO_ENVIRONMENT, go_pprof, report_folded
from harness.tolerance import assert_samples

MAX_CLIENTS = 32


def samples_in(function, *arguments, **options):
    return report_folded(*arguments, **options).through(function).total


def test_metrics_satisfy_promtool_and_agree_with_the_system(isolated_profiler, namespace, spinners,
                                                            tmp_path):
    folder = tmp_path / "profiles"
    daemon = Daemon(isolated_profiler, "--dir", folder, "--interval", "200ms")
    namespace.run(spinners[0], 0.5)
    whole = 'profile_user_stacks_total{result="whole"}'
    wait_until(lambda: daemon.metrics()[whole] > 0.3 * RATE, "the stacks to be counted")
    wait_until(lambda: daemon.metrics()["profile_files_written_total"], "a file")
    daemon.satisfy_promtool()

    pid = daemon.run.process.pid
    metrics = daemon.metrics()
    stacks = sum(value for name, value in metrics.items() if "user_stacks_total" in name)
    assert stacks <= metrics["profile_samples_total"]
    assert metrics["profile_whole_stacks_ratio"] == pytest.approx(metrics[whole] / stacks, abs=1e-5)
    assert metrics["profile_files_written_total"] <= len(list(folder.glob("*.pb.gz")))
    assert metrics["process_open_fds"] == pytest.approx(len(os.listdir(f"/proc/{pid}/fd")), abs=10)
    assert metrics["profile_cpu_seconds_total"] > 0 and metrics["profile_pinned_files"] > 0

    def is_resident(part, pids):
        resident = sum(1024 * int(status_field(each, "VmRSS")[0]) for each in pids)
        told = daemon.metrics()[f'profile_memory_bytes{{part="{part}"}}']
        return told == pytest.approx(resident, rel=0.1)

    wait_until(lambda: is_resident("daemon", [pid]), "the daemon's memory")
    wait_until(lambda: is_resident("workers", children_of(pid)), "the workers' memory")
    daemon.run.stop()


def test_metrics_count_the_results_of_pushes(profiler, host, spinners):
    statuses = [503, 400, 400]

    class Store(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(statuses.pop(0) if statuses else 200)
            self.send_header("Content-Type", "application/proto")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Store) as store, contextlib.ExitStack() as stack:
        threading.Thread(target=store.serve_forever).start()
        stack.callback(store.shutdown)
        daemon = Daemon(profiler, "-p", host.start(spinners[0], TIMEOUT).pid, "--interval", "200ms",
                        "--push", f"http://127.0.0.1:{store.server_port}")
        wait_until(lambda: daemon.metrics()['profile_pushes_total{result="delivered"}'], "a push")
        metrics = daemon.metrics()
        assert metrics['profile_pushes_total{result="refused"}'] == 2
        assert metrics["profile_push_retries_total"] == 1
        daemon.satisfy_promtool()
        daemon.run.stop()


def test_go_pprof_reads_the_url(profiler, host, spinners, tmp_path, monkeypatch):
    monkeypatch.setitem(GO_ENVIRONMENT, "PPROF_TMPDIR", str(tmp_path))
    daemon = Daemon(profiler, "-p", host.start(spinners[0], TIMEOUT).pid)
    top = go_pprof("-top", "-seconds", 1, daemon.url + PPROF)
    assert "alpha_work" in top and "Duration: " in top
    daemon.run.stop()


def test_parca_would_accept_a_scrape_with_waits(profiler, host):
    target = host.start("sh", "-c", f"while :; do {workload('split')} 0.1; sleep 0.05; done")
    daemon = Daemon(profiler, "--wall", "-p", target.pid, "--interval", "300ms")
    status, body = daemon.get(f"{PPROF}?seconds=1")

    assert status == 200 and "sleeping" in assert_acceptable(body)
    daemon.run.stop()


def test_scrapes_take_no_sample_from_the_files_and_sigterm_answers_them(
        isolated_profiler, namespace, spinners, tmp_path):
    folder = tmp_path / "profiles"
    daemon = Daemon(isolated_profiler, "--dir", folder, "--interval", "300ms")
    namespace.run(spinners[0], 0.3)
    requests = daemon.fill_places()
    namespace.run(spinners[1], 1)
    with daemon.connect() as stalled:
        stalled.sendall(b"GET /metr")
        daemon.run.stop(signal.SIGTERM)

    files = sorted(folder.glob("*.pb.gz"))
    in_files = samples_in("beta_work", *files)
    assert_samples(in_files, 1, RATE)
    for number, request in enumerate(requests):
        status, body = answer_to(request)
        assert status == 200
        scraped = tmp_path / f"{number}.pb.gz"
        scraped.write_bytes(body)
        assert_acceptable(body)
        assert samples_in("beta_work", scraped) == in_files
        assert samples_in("alpha_work", scraped) == 0


def test_clients_that_leave_or_stall_keep_nobody_out(isolated_profiler):
    daemon = Daemon(isolated_profiler)
    for request in daemon.fill_places():
        request.close()
    wait_until(lambda: daemon.get(f"{PPROF}?seconds=1")[0] == 200, "a free place")

    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(daemon.connect()) for _ in range(MAX_CLIENTS + 8)]
        assert daemon.metrics()
        assert silent[0].recv(1) == b""

        def drip():
            try:
                silent[-1].sendall(b"a")
            except ConnectionError:
                return True

        silent[-1].sendall(b"GET /metrics HTTP/1.1\r\nSlow: ")
        wait_until(drip, "a request without an end to be cut off")
    daemon.run.stop(signal.SIGTERM)


def test_a_client_that_does_not_read_cannot_hold_sigterm_up(isolated_profiler, namespace):
    daemon = Daemon(isolated_profiler, rate=10000)
    with socket.socket() as reader:
        # These keep the kernel from taking the whole answer off the daemon's hands.
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 100)
        reader.settimeout(TIMEOUT)
        reader.connect(daemon.address)
        reader.sendall(f"GET {PPROF}?seconds=600 HTTP/1.0\r\n\r\n".encode())
        namespace.run(workload("many_stacks"), 2)
        assert daemon.metrics()
        daemon.run.stop(signal.SIGTERM)
        response = http.client.HTTPResponse(reader)
        response.begin()
        assert response.status == 200
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_wrong_requests_are_refused(isolated_profiler):
    daemon = Daemon(isolated_profiler)
    assert daemon.address[0] == "127.0.0.1"
    for value in ("", "=", "=0", "=-1", "=1.5", "=601", "=x", "=1%002", "=" + "9" * 30):
        status, text = daemon.get(f"{PPROF}?seconds{value}")
        assert status == 400 and b"from 1 to 600" in text, value
    for path in ("/", "/metrics/", "/debug/pprof/heap"):
        assert daemon.get(path)[0] == 404
    for method in ("POST", "HEAD", "DELETE"):
        assert daemon.get(PPROF, method)[0] == 405
    for name in ("rebound.example", "localhost.example:80", "127.0.0.1.example", "[", ""):
        assert daemon.get("/metrics", Host=name)[0] == 403
    for name in ("localhost", "localhost:80", "[::1]:80", "[::1]"):
        assert daemon.get("/metrics", Host=name)[0] == 200
    daemon.run.stop()


def test_ipv6_or_a_clear_error_without_it(isolated_profiler):
    addresses = Path("/proc/net/if_inet6")
    if addresses.exists() and f"{1:032x}" in addresses.read_text():
        assert Daemon(isolated_profiler, listen="[::1]:0").metrics()
    else:
        run = isolated_profiler.run("daemon", "--listen", "[::1]:0", status=1)
        assert "cannot listen on [::1]:0" in run.stderr


def test_wrong_addresses_are_errors(isolated_profiler):
    for text in ("", "http", "65536", ":80", "::1:80", "[::1]", "127.0.0.1", "name.example:80"):
        run = isolated_profiler.run("daemon", "--listen", text, status=2)
        assert f"--listen: '{text}' is not valid" in run.stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        [line] = isolated_profiler.run("daemon", "--listen", port, status=1).stderr.splitlines()
    assert f"127.0.0.1:{port}: Address already in use; " in line
