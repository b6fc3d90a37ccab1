"""profile daemon --push, against a loopback server that enforces Pyroscope's protocol."""

import contextlib
import gzip
import http.client
import json
import re
import signal
import socket

import pytest

from bench.push_server import MAX_SAMPLES, STALL, PushServer, fields, read_profiles
from harness.profiler import RATE, Profiler
from harness.programs import output_of, workload
from harness.python import SCRIPTS, SYSTEM
from harness.sandbox import Sandbox, wait_until
from harness.tolerance import assert_samples

SECRET = "c2VjcmV0LXRva2Vu"
CONTAINER = "0123456789abcdef" * 4
DIRECT = {"no_proxy": "*", "CURL_CA_BUNDLE": "", "SSL_CERT_FILE": "", "SSL_CERT_DIR": ""}
NAMED = ("--label", "service_name=app")


@pytest.fixture
def server():
    with PushServer() as server:
        yield server
    assert not server.violations


@pytest.fixture
def headers(tmp_path):
    path = tmp_path / "headers"
    path.write_text(f"# For the proxy\nAuthorization: Bearer {SECRET}\r\n\nX-Scope-OrgID: team-a")
    return "--header-file", path


def start(profiler, url, workloads, *options, rate=RATE, env=None):
    """Starts the daemon, and then the work of the gated `workloads`."""
    pids = ",".join(str(each.pid) for each in workloads)
    run = profiler.start("daemon", "-p", pids, "-F", rate, "--push", url, *options,
                         env=DIRECT | (env or {})).await_recording()
    for each in workloads:
        each.release()
    return run


def start_on_spin(profiler, url, *options, seconds=60, **keywords):
    spin = profiler.sandbox.start_gated(workload("spin"), seconds)
    return start(profiler, url, [spin], *options, **keywords)


def saved_starts(folder, naming=b""):
    """When each of the folder's profiles began that has samples, and that string."""
    saved = [fields(gzip.decompress(path.read_bytes())) for path in folder.glob("*.pb.gz")]
    return sorted(pprof[9][0] for pprof in saved if pprof[2] and naming in pprof[6])


def metrics_of(run):
    [port] = {*re.findall(r"127\.0\.0\.1:(\d+)", run.stderr.split("\n")[0])}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", int(port))) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()


@pytest.fixture(scope="module", autouse=True)
def unanswered(tmp_path_factory):
    """A daemon whose first request gets no answer. Its time-out passes while other tests run."""
    with PushServer() as server, contextlib.closing(Sandbox()) as sandbox:
        server.script = [STALL]
        server.start()
        profiler = Profiler(sandbox, tmp_path_factory.mktemp("unanswered"))
        target = sandbox.start_gated(workload("spin"), 0.2, "/bin/sleep", 3600)
        yield server, start(profiler, server.url, [target], *NAMED, "--interval", "500ms")


@pytest.fixture(scope="module", autouse=True)
def backlog(tmp_path_factory):
    """A daemon that stops with 20 s of work for a slow server, while other tests run."""
    with PushServer() as server, contextlib.closing(Sandbox()) as sandbox:
        server.latency = 1
        server.start()
        profiler = Profiler(sandbox, tmp_path_factory.mktemp("backlog"))
        target = sandbox.start("sleep", 3600)
        yield server, profiler.start("daemon", "-p", target.pid, "--off-cpu", "--interval", "100ms",
                                     "-d", 3, "--push", server.url, *NAMED, env=DIRECT)


@pytest.fixture
def start_services(cgroup, host):
    def start_service(name, seconds):
        spin = host.start_gated(workload("spin"), seconds)
        (cgroup / f"{name}.service").mkdir()
        (cgroup / f"{name}.service/cgroup.procs").write_text(str(spin.pid))
        return spin

    return lambda names, seconds: [start_service(name, seconds) for name in names]


def test_each_service_has_its_own_series(cgroup, host, profiler, server, headers, tmp_path):
    work = {"web.service": 0.2, f"docker-{CONTAINER}.scope": 0.4, "session-1.scope": 0.1}
    spins = [host.start_gated(workload("spin"), seconds) for seconds in work.values()]
    for name, spin in zip(work, spins):
        (cgroup / name).mkdir()
        (cgroup / name / "cgroup.procs").write_text(str(spin.pid))
    server.prefix = "/behind/proxy"
    server.start()
    start(profiler, server.url + "/behind/proxy/", spins, *headers, "--label", "zone=a=b",
          "--dir", tmp_path / "saved").wait()

    pushed = {each.labels.get("systemd_unit"): each for each in server.profiles}
    for unit, seconds in work.items():
        assert pushed[unit].type == "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
        assert_samples(pushed[unit].total / 1e9 * RATE, seconds, RATE)
        assert pushed[unit].labels.items() >= {"zone": "a=b", "host": socket.gethostname()}.items()
        assert "work" in pushed[unit].strings and not pushed[unit].has_sample_labels
    web, container, login = (pushed[unit].labels for unit in work)
    assert web["service_name"] == "web"
    assert (container["service_name"], container["container_id"]) == (CONTAINER[:12], CONTAINER)
    # The tests themselves may run in a container.
    assert login["service_name"] == login.get("container_id", "spin")[:12]
    for request in server.requests:
        assert request.headers["Authorization"] == f"Bearer {SECRET}"
        assert request.headers["X-Scope-OrgID"] == "team-a"

    [saved] = (tmp_path / "saved").iterdir()
    strings = set(fields(gzip.decompress(saved.read_bytes()))[6])
    assert strings >= {b"container_id", CONTAINER.encode(), b"systemd_unit", b"web.service"}


@pytest.mark.parametrize("encoding, end", [
    ("utf-8", "\r"), ("utf-8-sig", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"),
    ("utf-16-be", "\r"),
])
def test_a_header_file_means_the_same_however_it_was_saved(profiler, server, tmp_path, encoding,
                                                           end):
    path = tmp_path / "headers"
    lines = ["# Für den Proxy", f"Authorization: Bearer {SECRET} ", "", "X-Scope-OrgID: team-a"]
    path.write_bytes(end.join(lines).encode(encoding))
    server.start()
    start_on_spin(profiler, server.url, "--header-file", path, seconds=0.05).wait()
    assert server.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert server.requests[0].headers["X-Scope-OrgID"] == "team-a"

    path.write_bytes(end.join([*lines, "team-b"]).encode(encoding))
    run = profiler.run("daemon", "--push", server.url, "--header-file", path, "-p",
                       profiler.sandbox.start("sleep", 60).pid, status=2)
    assert f"line 5 of {path} is not a header" in run.stderr


def test_a_header_file_without_headers_gets_a_warning(profiler, server, tmp_path):
    (tmp_path / "headers").write_text("# X-Scope-OrgID: team-a\n")
    server.start()
    run = start_on_spin(profiler, server.url, "--header-file", tmp_path / "headers", seconds=0.05)
    assert "holds no header" in run.wait().stderr


@pytest.mark.parametrize("option, name", [("--off-cpu", "offcpu"), ("--wall", "wall")])
def test_waits_arrive_in_nanoseconds(host, profiler, server, option, name):
    server.start()
    sleeper = host.start("sh", "-c", "while :; do sleep 0.02; done")
    profiler.run("daemon", "-p", sleeper.pid, option, "-d", "300ms", "--push", server.url, *NAMED,
                 "--label", "host=h1", env=DIRECT)
    [asleep] = [each for each in server.profiles if each.labels.get("state") == "sleeping"]
    assert asleep.type == f"{name}:{name}:nanoseconds:{name}:nanoseconds"
    assert asleep.labels["host"] == "h1"
    assert 0.02 < asleep.total / asleep.duration_ns < 3, "a shell and its child sleep"


def test_a_large_interval_is_split_and_loses_nothing(host, profiler, server, tmp_path):
    # On a busy machine, reading them takes longer than a daemon that stops will wait.
    server.reads_profiles = False
    server.start()
    workers = [host.start_gated(workload("many_stacks"), 0.4) for _ in range(8)]
    start(profiler, server.url, workers, *NAMED, "--stats", tmp_path / "stats", rate=10_000).wait()
    pushed = [each for request in server.requests for each in read_profiles(request.body)]
    parts = [each for each in pushed if each.labels["service_name"] == "app"]
    assert sum(each.sample_count for each in parts) > MAX_SAMPLES
    assert len({each.id for each in parts}) == len({each.start_ns // 10**6 for each in parts}) > 1
    samples = json.loads((tmp_path / "stats").read_text())["samples"]
    assert sum(each.total for each in pushed) == samples * 100_000


def test_ten_intervals_outlast_a_dead_server_and_arrive_once(profiler, server, tmp_path):
    folder = tmp_path / "saved"
    run = start_on_spin(profiler, server.url, *NAMED, "--interval", "100ms", "--dir", folder)
    wait_until(lambda: len(saved_starts(folder)) >= 10, "ten intervals")
    server.start()
    wait_until(lambda: len(server.arrivals("app")) >= 10, "them to arrive")
    run.stop(signal.SIGTERM)
    assert server.arrivals("app") == saved_starts(folder)
    assert run.stderr.count("cannot push to") == run.stderr.count("takes profiles again") == 1


def test_only_passing_refusals_are_retried(profiler, server, headers):
    server.script = [503, 429, 200, 400, 401, 404, 307]
    server.start()
    run = start_on_spin(profiler, server.url, *headers, "-v", "--interval", "100ms", "--listen", 0)
    wait_until(lambda: len(server.requests) > 7, "all the answers")
    counts = {'profile_pushes_total{result="refused"} 4', "profile_push_retries_total 2"}
    wait_until(lambda: counts <= set(metrics_of(run).splitlines()), "the metrics to count them")
    run.stop(signal.SIGTERM)
    busy, limited, accepted, *others = server.requests
    assert busy.body == limited.body == accepted.body
    assert accepted.arrived - limited.arrived >= 1, "Retry-After asked for a second"
    assert len({each.body for each in [accepted, *others]}) == len(others) + 1
    for expected in ('400: {"message":"no, ', "401; check the credentials", "307; redirects"):
        assert expected in run.stderr
    assert SECRET not in run.stderr


@pytest.mark.parametrize("status", [400, 429, 500, 503])
def test_a_refused_service_neither_repeats_nor_holds_up_another(start_services, profiler, server,
                                                                tmp_path, status):
    folder = tmp_path / "saved"
    server.refused_services["refused"] = status
    server.start()
    run = start(profiler, server.url, start_services(["refused", "taken"], 60), "--interval",
                "100ms", "--dir", folder)
    wait_until(lambda: len(set(server.arrivals("taken"))) >= 10, "ten intervals to arrive")
    assert "takes profiles again" not in run.stderr or status == 400
    server.refused_services.clear()
    run.stop(signal.SIGTERM)

    assert server.arrivals("taken") == saved_starts(folder, b"taken.service")
    late, all_of_them = server.arrivals("refused"), saved_starts(folder, b"refused.service")
    final = sum(request.status == 400 for request in server.requests)
    assert late == all_of_them[final:] and bool(final) == (status == 400)
    assert run.stderr.count(f"status {status}") == (final or 1)


def test_series_travel_side_by_side(start_services, profiler, server):
    names = [f"app{number}" for number in range(8)]
    server.status = STALL
    server.start()
    start(profiler, server.url, start_services(names, 0.02))
    wait_until(lambda: len(server.requests) >= len(names), "all to be under way, though none ends")
    assert len({each.body for each in server.requests}) == len(names)


def test_a_stalling_server_holds_up_neither_sampling_nor_the_end(profiler, server, tmp_path):
    server.status = STALL
    server.start()
    run = start_on_spin(profiler, server.url, "--interval", "100ms", "--dir", tmp_path / "saved")
    wait_until(lambda: server.requests and len(saved_starts(tmp_path / "saved")) >= 5, "intervals")
    run.process.terminate()
    assert f"never reached {server.url}: it did not answer in time" in run.wait(1).stderr


@pytest.mark.parametrize("variable, address, arrives", [
    ("SSL_CERT_FILE", "127.0.0.1", True),
    ("CURL_CA_BUNDLE", "127.0.0.1", True),
    ("UNRELATED", "127.0.0.1", False),
    ("SSL_CERT_FILE", "127.0.0.2", False),
])
def test_tls_needs_a_trusted_certificate_for_the_host(profiler, server, headers, tmp_path, variable,
                                                      address, arrives):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    output_of("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
              "-addext", f"subjectAltName=IP:{address}", "-out", certificate, "-keyout", key)
    server.use_tls(certificate, key)
    server.start()
    run = start_on_spin(profiler, server.url, *headers, seconds=0.05,
                        env={variable: str(certificate)}).wait(0 if arrives else 1)
    assert bool(server.requests) == arrives
    assert ("name its authority in SSL_CERT_FILE" in run.stderr) != arrives


@pytest.mark.parametrize("options, complaint", [
    (f"--push http://user:{SECRET}@HERE", "put credentials in --header-file"),
    (f"--push http://HERE/?token={SECRET}", "put credentials in --header-file"),
    ("--push HERE", "needs a URL"),
    ("--push http://HERE --interval 1h", "30m or less"),
    ("--push http://HERE --label a", "KEY=VALUE"),
    ("--push http://HERE --label a-b=c", "cannot name a label"),
    ("--push http://HERE --label __name__=c", "reserved"),
    ("--push http://HERE --label a=", "1 to 2048 bytes"),
    ("--push http://HERE --label a=b --label a=c", "twice"),
    ("--push http://HERE" + "".join(f" --label a{i}=b" for i in range(21)), "at most 20"),
    ("--push http://HERE --header-file headers", "line 2 of headers is not a header"),
    ("--push http://HERE --header-file paged", "line 1 of paged has a control character"),
    ("--dir saved --label a=b", "add --push URL"),
])
def test_wrong_usage_is_named_without_secrets(host, profiler, server, tmp_path, options, complaint):
    (tmp_path / "headers").write_text(f"X-Scope-OrgID: a\nBearer {SECRET}\n")
    (tmp_path / "paged").write_text(f"# Ours\fAuthorization: Bearer {SECRET}\n")
    words = options.replace("HERE", server.url.removeprefix("http://")).split()
    run = profiler.run("daemon", "-p", host.start("sleep", 60).pid, *words, status=2,
                       cwd=tmp_path, env=DIRECT)
    assert complaint in run.stderr and SECRET not in run.stderr


def test_a_request_that_times_out_is_sent_again(unanswered):
    server, run = unanswered
    wait_until(lambda: len(server.requests) > 1, "the second attempt")
    assert server.requests[0].body == server.requests[1].body
    assert "Timeout was reached" in run.stop(signal.SIGTERM).stderr
    assert not server.violations


def test_a_slow_server_gets_ten_seconds_at_the_end(backlog):
    server, run = backlog
    assert f"never reached {server.url}" in run.wait(1).stderr
    # One arrives each second: 3 while it records, and 10 after that.
    assert 3 + 3 + 2 < len(server.profiles) < 20


@pytest.mark.parametrize("choice, has_loop", [((), False), (("--frames", "all"), True)])
def test_a_server_gets_the_chosen_frames_of_python(profiler, server, choice, has_loop):
    def with_python():
        return [each.strings for each in list(server.profiles) if "main (split.py)" in each.strings]

    target = profiler.sandbox.start_gated(*SYSTEM.command, SCRIPTS / "split.py", 60)
    server.start()
    run = start(profiler, server.url, [target], *NAMED, "--interval", "500ms", *choice)
    wait_until(lambda: len(with_python()) >= 4, "intervals with Python's frames")
    run.stop()

    # A stack that lacks its script frames, as the first few do, is pushed as it is.
    assert all("_PyEval_EvalFrameDefault" in strings for strings in with_python()) == has_loop
