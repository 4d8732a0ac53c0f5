"""What keeps a login node's other users, and other pages in the browser, out."""

import socket
from pathlib import Path

import pytest
from harness import PATIENCE
from serving import openapi

STATUS = "/api/v1/experiments/sweep"


@pytest.fixture
def sweep(project):
    project.sweep(shell="""echo printed; report '"loss": 1'""", limits={"trials": 1})
    project.run()
    return project


def every_route():
    yield from [("GET", "/"), ("GET", "/metrics"), ("GET", "/nothing")]
    for path, item in openapi()["paths"].items():
        for method in set(item) - {"parameters"}:
            yield method.upper(), "/api/v1" + path.format(experiment="sweep", trial=0)


def exchange(server, data):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read().decode()


def test_it_listens_on_loopback_and_every_request_needs_the_token(sweep, servers):
    server = servers.ui()
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    assert f"0100007F:{server.port:04X}" in [fields[1] for fields in sockets if fields[3] == "0A"]
    assert len(server.token) == 32
    assert server.token != servers.ui().token
    for method, path in every_route():
        for header in (None, f"Bearer {server.token[:-1]}", "Bearer "):
            assert server.raw(method, f"{path}?token=", Authorization=header).status == 401, path
    page = server.raw("GET", f"/?token={server.token}", Authorization=None)
    assert page.text.startswith("<!doctype html>")
    assert page.getheader("Set-Cookie") is page.getheader("Access-Control-Allow-Origin") is None
    assert server.raw("GET", "/", If_None_Match=page.getheader("ETag")).status == 304


def test_host_and_origin_are_checked(sweep, servers):
    server = servers.ui("--allow-host", "lab.example")
    own = f"127.0.0.1:{server.port}"
    for host, origin, status in [
        (own, f"http://{own}", 200),
        ("localhost:9999", "http://localhost:9999", 200),  # through ssh -L
        ("[::1]:9999", None, 200),
        ("LAB.example", "https://lab.example", 200),
        (own, "https://lab.example", 200),
        ("rebound.example", None, 403),
        ("localhost.example", None, 403),
        ("", None, 403),
        (own, "http://127.0.0.1:1", 403),  # another user's page
        (own, "https://lab.example.invalid", 403),
        (own, "null", 403),
    ]:
        assert server.raw("GET", STATUS, Host=host, Origin=origin).status == status, (host, origin)


def test_read_only_refuses_every_change(sweep, servers):
    server = servers.ui("--read-only")
    assert server.ask("GET", "/")["read_only"]
    for method, path in every_route():
        if method != "GET":
            refusal = server.raw(method, path, "{}")
            assert (refusal.status, "--read-only" in refusal.text) == (403, True)


def test_the_token_does_not_let_its_holder_choose_code_to_run(sweep, servers):
    def patch(body, status):
        return server.ask("PATCH", "/experiments/sweep/settings", body, status)

    server = servers.ui()
    for body in ({"search": {"python": "own:Search"}}, {"scheduler": {"python": "own:Rule"}}):
        assert "only with `trimtab set`" in patch(body, 403)["error"]
    sweep.cli("set", "search={python: 'own:Search', timeout: 1m, args: {a: 1.0}}")
    for key, value in {"interpreter": "other", "path": "other", "args.a": 2}.items():
        patch({f"search.{key}": value}, 403)
    patch({"limits.trials": 7}, 200)
    patch({"search": "tpe"}, 200)
    assert server.get("/config")["search"]["name"] == "tpe"


def test_oversized_and_malformed_requests_are_refused(sweep, servers):
    server = servers.ui()
    head = f"POST {STATUS}/import?token={server.token} HTTP/1.1\r\nHost: localhost\r\n"
    for rest, status in [
        ("Content-Length: 9000000\r\n\r\n", 413),
        ("Cookie: " + "x" * 40_000, 431),
        ("Transfer-Encoding: chunked\r\n\r\n", 411),
        ("Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        ("Content-Length: 99999999999999999999999\r\n\r\n", 400),
        ("no colon\r\n\r\n", 400),
    ]:
        assert exchange(server, (head + rest).encode()).startswith(f"HTTP/1.1 {status} "), rest[:30]
    # A stranger is turned away before any of the body is read.
    unknown = b"POST /api/v1 HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n"
    assert exchange(server, unknown).startswith("HTTP/1.1 401 ")


def test_idle_connections_do_not_lock_the_user_out(sweep, servers):
    server = servers.ui()
    with server.events() as events:
        next(events)
        idle = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(400)]
        server.ask("PATCH", "/experiments/sweep/settings", {"limits.trials": 5})
        assert next(events)["data"]["status"]["limits"]["trials"] == 5
    for connection in idle:
        connection.close()


def test_no_path_escapes_the_experiment(sweep, servers):
    secret = sweep.write("secret/0.0.log", "not for the server")
    sweep.run("--name", "other")
    server = servers.ui("sweep")
    for path in (
        "/../sweep.yaml",
        "/api/v1/experiments/other",
        "/api/v1/experiments/..%2fother",
        "/api/v1/experiments/sweep%2f..%2fother",
        f"{STATUS}/trials/..%2f..%2f..%2fsecret%2f0/log",
    ):
        assert server.raw("GET", path).status == 404, path

    log = sweep.state / "logs/0.0.log"
    log.unlink()
    log.symlink_to(secret)
    assert "no plain file" in server.get("/trials/0/log", status=403)["error"]
    log.unlink()
    log.parent.rmdir()
    log.parent.symlink_to(secret.parent)
    server.get("/trials/0/log", status=403)
    sweep.cli("report", "sweep")
    assert "not for the server" not in (sweep.path / "sweep.html").read_text()


def test_a_prefix_may_be_passed_on_or_taken_off(sweep, servers):
    server = servers.ui("--prefix", "tools/trimtab/")
    assert server.prefix == "/tools/trimtab"
    assert server.get()["name"] == "sweep"
    assert server.raw("GET", STATUS).status == 200
    assert server.raw("GET", "/tools/trimtab?token=x").getheader("Location") == "./trimtab/?token=x"


def test_bad_options_are_refused_before_anything_runs(sweep, servers):
    taken = servers.ui().port
    for words, complaint in [
        (["ui", "--port", 70000], "up to 65535"),
        (["ui", "--port", taken], f"port {taken}"),
        (["ui", "--host", "nowhere"], "numeric address"),
        (["ui", "--allow-host", "https://lab.example"], "without scheme or port"),
        (["ui", "--prefix", "/a/../b"], "--prefix is a path"),
        (["ui", "swep"], "did you mean 'sweep'"),
        (["run", "sweep.yaml", "--read-only"], "add --ui"),
        (["run", "sweep.yaml", "--fresh", "--ui", "--port", taken], f"port {taken}"),
    ]:
        assert complaint in sweep.cli(*words, code=2).stderr
    assert not (sweep.state / "earlier").exists()
    assert "at least 16" in sweep.cli("ui", code=2, env={**sweep.env, "TRIMTAB_UI_TOKEN": "short"}).stderr
