"""The cluster without containers: each pod is a process, installed by the Dockerfile and set up by the manifests."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from string import Template
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
import sqlalchemy as sa
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

from illumap.client import Client
from illumap.contracts.base import MAX_BODY_BYTES
from support import BOWL, CIRCLE, ROOT, eventually, problem

SECRETS = {"token": "a-token-of-the-test", "database-password": "pass/w@rd of the test"}
SERVICES = ["search", "surrogate", "cfd", "phenotype", "studio"]
PREFIX = "/opt/illumap"


class Image:
    """Carries out the Dockerfile up to the stage `service`, with a folder in place of /opt/illumap."""

    def __init__(self, folder, service):
        self.prefix, source = folder / "prefix", folder / "source"
        source.mkdir(parents=True)
        text = (ROOT / "docker/Dockerfile").read_text().replace("\\\n", "").replace(PREFIX, str(self.prefix))
        _, building, running, *_ = re.split(r"^FROM .*", text, flags=re.MULTILINE)
        # The test's own Python and uv stand in for the base image's. uv's cache and no bytecode save minutes.
        python = Path(sys.executable)
        path = f"{python.resolve().parent}:{python.parent}:{os.environ['PATH']}"
        for instruction, words, variables in self._steps(building, SERVICE=service):
            if instruction == "COPY":
                for name in words[:-1]:
                    if (ROOT / name).is_dir():
                        shutil.copytree(ROOT / name, source / words[-1], ignore=shutil.ignore_patterns("__pycache__"))
                    else:
                        shutil.copy(ROOT / name, source / words[-1])
            elif instruction == "RUN" and words[0] == "uv":
                quick = {"PATH": path, "UV_NO_CACHE": "0", "UV_COMPILE_BYTECODE": "0"}
                subprocess.run(" ".join(words), shell=True, cwd=source, env=os.environ | variables | quick, check=True)
        shutil.rmtree(source)
        self._share_bytecode()
        for instruction, words, variables in self._steps(running, SERVICE=service, PATH="/usr/bin:/bin"):
            self.environment = variables
            if instruction == "CMD":
                self.command = [word.strip("[,]") for word in words]

    def _share_bytecode(self):
        """With the test's own packages, where uv has linked the very same files. Compiling takes half the time."""
        (packages,) = self.prefix.glob("lib/*/site-packages")
        for file in list(packages.glob("*/**/__init__.py")):
            own = Path(sysconfig.get_path("purelib"), file.relative_to(packages))
            if own.exists() and own.samefile(file):
                own.with_name("__pycache__").mkdir(exist_ok=True)
                file.with_name("__pycache__").symlink_to(own.with_name("__pycache__"))

    @staticmethod
    def _steps(stage, **variables):
        for instruction, rest in re.findall(r"^([A-Z]+) (.*)", stage, flags=re.MULTILINE):
            words = shlex.split(Template(rest).substitute(variables))
            if instruction in ("ARG", "ENV"):
                variables |= dict(word.split("=", 1) for word in words if "=" in word)
            yield instruction, words, variables


class Cluster(ExitStack):
    def __init__(self, objects, folder, database):
        super().__init__()
        self.objects, self.folder, self.processes = objects, folder, {}
        with ThreadPoolExecutor(2) as pool:
            images = pool.map(lambda service: Image(folder / "images" / service, service), SERVICES)
            self.images = {f"illumap-{service}": image for service, image in zip(SERVICES, images, strict=True)}
        self.sockets = {name: self.enter_context(socket.create_server(("127.0.0.1", 0))) for name in SERVICES}
        self.urls = {name: f"http://127.0.0.1:{each.getsockname()[1]}" for name, each in self.sockets.items()}
        # These take the place of the cluster's names.
        self._addresses = {f"http://{name}:8750": url for name, url in self.urls.items()}
        self._addresses["postgresql://illumap@postgres:5432/illumap"] = database
        self.client = Client(self.urls["studio"], token=SECRETS["token"])

    def __exit__(self, *error):
        for process in self.processes.values():
            process.terminate()
        return super().__exit__(*error)

    def pod(self, name):
        return self.objects["Job" if name == "migrate" else "Deployment", name]["spec"]["template"]["spec"]

    def start(self, name, which="containers"):
        (container,) = self.pod(name)[which]
        tmp = self.folder / name
        tmp.mkdir(exist_ok=True)
        environment = self.environment(name, container)
        if sockets := [self.sockets[name].fileno()] if name in SERVICES else []:
            environment["GUNICORN_CMD_ARGS"] = f"--bind=fd://{sockets[0]}"
        command = container.get("command") or self._image(container).command
        with (tmp / "log").open("a") as log:
            process = subprocess.Popen(command, env=environment, cwd=tmp, pass_fds=sockets, stdout=log, stderr=log)
        self.callback(process.wait, 120)
        self.processes[name] = process
        return process

    def environment(self, name, container):
        values = dict(self._image(container).environment)
        for source in container.get("envFrom", []):
            values |= self.objects["ConfigMap", source["configMapRef"]["name"]]["data"]
        for variable in container["env"]:
            match variable:
                case {"valueFrom": {"secretKeyRef": reference}}:
                    value = SECRETS[reference["key"]]
                case {"valueFrom": {"configMapKeyRef": reference}}:
                    value = self.objects["ConfigMap", reference["name"]]["data"][reference["key"]]
                case {"value": value}:
                    pass
            values[variable["name"]] = value
        values = {key: self._addresses[value] if "://" in value else value for key, value in values.items()}
        own = {key: str(self.folder / name) + value[4:] for key, value in values.items() if self._in_tmp(key, value)}
        return values | own

    def request(self, method, path, service="studio", **options):
        with requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = f"Bearer {SECRETS['token']}"
            return session.request(method, self.urls[service] + path, timeout=120, **options)

    def log(self, name):
        return (self.folder / name / "log").read_text()

    def lines(self, name):
        return [json.loads(line) for line in self.log(name).split("\n")[:-1]]

    def gauge(self, metric, **labels):
        families = text_string_to_metric_families(self.request("GET", "/metrics", "cfd").text)
        samples = [s for family in families if family.name == metric for s in family.samples]
        return {s.labels["queue"]: s.value for s in samples if labels.items() <= s.labels.items()}

    def _image(self, container):
        return self.images[container["image"].partition(":")[0]]

    @staticmethod
    def _in_tmp(key, value):
        return key != "PATH" and value.startswith("/tmp")


@pytest.fixture(scope="module")
def cluster(rendered, postgres, tmp_path_factory):
    with sa.create_engine(postgres, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql("CREATE DATABASE cluster")
    database = postgres.set(database="cluster").render_as_string()
    with Cluster(rendered("keda-gpu"), tmp_path_factory.mktemp("cluster"), database) as cluster:
        # Until the Job has run, a pod's first container waits, and its service would refuse to start.
        waiting = cluster.start("cfd-worker", "initContainers")
        assert cluster.start("surrogate").wait(120) != 0
        assert any(line["message"].endswith("run `illumap migrate`") for line in cluster.lines("surrogate"))
        eventually(lambda: "run `illumap migrate`" in cluster.log("cfd-worker"))
        assert waiting.poll() is None
        assert cluster.start("migrate").wait(120) == waiting.wait(120) == 0, cluster.log("migrate")

        for kind, name in cluster.objects:
            if kind == "Deployment" and name != "cfd-gpu-worker":
                cluster.start(name)
        for name in cluster.processes.keys() - {"migrate"}:
            eventually(lambda name=name: is_ready(cluster, name), 300)
        yield cluster


def is_ready(cluster, name):
    assert cluster.processes[name].poll() is None, cluster.log(name)
    (container,) = cluster.pod(name)["containers"]
    if command := container["startupProbe"].get("exec", {}).get("command"):
        return subprocess.run(command, env=cluster.environment(name, container), capture_output=True).returncode == 0
    if "Booting worker" not in cluster.log(name):
        return False
    paths = [container[probe]["httpGet"]["path"] for probe in ("startupProbe", "livenessProbe", "readinessProbe")]
    return all(cluster.request("GET", path, name, headers={"Authorization": None}).ok for path in paths)


def test_a_wind_study_runs_through_the_studio(cluster):
    body = {"problem": "wind", "budget": 40, "simulation": {"steps": 100}}
    made = cluster.request("POST", "/v1/studies", json=body, headers={"X-Request-Id": "the-wind-study"})
    study = cluster.client.study(made.json()["id"])
    assert (study.wait().state, len(list(study.samples()))) == ("done", 40)
    assert cluster.request("GET", f"/v1/studies/{study.id}/map.png").content.startswith(b"\x89PNG")

    assert made.headers["X-Request-Id"] == "the-wind-study"
    for name in ("studio", "search", "search-worker", "surrogate", "cfd", "cfd-worker"):
        sources = {line["source"] for line in cluster.lines(name) if line.get("request_id") == "the-wind-study"}
        assert sources == {name}


def test_a_model_is_fitted_and_judged_by_its_own_worker(cluster):
    x = [[i / 300, i % 7] for i in range(300)]
    model = cluster.client.fit(x=x, y=[3 * a - b for a, b in x], kind="linear")
    reply = cluster.request("POST", f"/v1/models/{model.id}/predict", json={"x": [[0.5, 1]]})
    assert reply.json()["mean"] == pytest.approx([0.5], abs=1e-3)
    assert cluster.request("GET", f"/v1/models/{model.id}/judgement?wait=60").json()["state"] == "done"


def test_the_phenotype_service_and_its_worker_sample_a_network(cluster):
    network = {"kind": "mlp", "layers": [{"weights": [[2, -1]], "bias": [1], "activation": "relu"}]}
    reply = cluster.request("POST", "/v1/phenotypes", json={"networks": [network], "inputs": [[1, 1], [0, 5]]})
    assert reply.json()["phenotypes"] == [[2, 0]]
    stored = cluster.client.start_phenotype_set([network], [[1, 1], [0, 5]])
    assert cluster.client.set_phenotypes(stored).tolist() == [[2, 0]]


def test_search_and_phenotype_run_the_maze_and_an_evolution(cluster):
    maze = cluster.client.create_study(problem="maze", budget=64, strategy="map-elites")
    evolution = cluster.client.evolve(ROOT / "examples/concrete.csv", target=["strength"], ignore=["mix"], budget=12)
    assert [(ended.state, ended.evaluations) for ended in (maze.wait(), evolution.wait())] == [
        ("done", 64),
        ("done", 12),
    ]


def test_an_upload_is_simulated_and_drawn(cluster):
    file = {"file": ("hall.wkt", b"POLYGON((0 0, 30 0, 10 20, 0 0))")}
    footprint = cluster.request("POST", "/v1/footprints", files=file, data={"units": "m"}).json()
    assert footprint["area_m2"] == pytest.approx(300)
    simulation = cluster.client.simulate({"footprint": footprint["id"]}, fidelity="draft", steps=100)
    assert cluster.request("GET", simulation.picture).content.startswith(b"\x89PNG")


def test_the_studio_has_its_page_and_tools_without_a_store(cluster):
    page = cluster.request("GET", "/").text
    scripts = re.findall(r'src="(/[^"]+)"', page)
    assert scripts and all(cluster.request("GET", path).ok for path in scripts)
    assert cluster.request("GET", "/hops").json()
    assert cluster.request("GET", "/umbridge/Info").json()["models"]


def test_the_studio_describes_and_forwards_every_path_of_every_service(cluster):
    whole = cluster.request("GET", "/openapi.json").json()
    validate(whole)
    for service in SERVICES[:-1]:
        spec = cluster.request("GET", "/openapi.json", service).json()
        assert spec["components"]["schemas"].items() <= whole["components"]["schemas"].items()
        for path in (path for path in spec["paths"] if path.startswith("/v1/")):
            assert whole["paths"][path] == spec["paths"][path]
            path = re.sub(r"{\w+}", "0", path)
            cluster.request("PUT", path)
            assert f'"path": "{path}"' in cluster.log(service), "add it to RESOURCES in studio/gateway.py"


def test_bodies_arrive_whole_or_not_at_all(cluster):
    study = cluster.client.create_study(**BOWL, strategy="map-elites")
    path, rows = f"/v1/studies/{study.id}/samples.csv", b"a,b,cost,sum\n0,1,1,1\n"
    for service in ("studio", "search"):
        assert "32 MiB" in problem(cluster.request("POST", path, service, data=rows + bytes(MAX_BODY_BYTES)), 413)
        chunks = iter([rows, b"\n" * MAX_BODY_BYTES])
        assert "32 MiB" in problem(cluster.request("POST", path, service, data=chunks), 413)
        head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {SECRETS['token']}\r\n"
        for framing in ("Content-Length: 99\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n63\r\n"):
            with socket.create_connection(cluster.sockets[service].getsockname()) as broken:
                broken.sendall((head + framing).encode() + rows)
                broken.shutdown(socket.SHUT_WR)
                assert broken.recv(12) == b"HTTP/1.1 400"
    assert cluster.request("POST", path, data=iter([rows, b"1,1,2,2\n"])).ok
    assert [sample.values["cost"] for sample in study.samples()] == [1, 2]


def test_keda_counts_the_queues_that_each_worker_takes_from(cluster):
    def counted(name):
        urls = [urlsplit(t["metadata"]["url"]) for t in cluster.objects["ScaledObject", name]["spec"]["triggers"]]
        replies = [cluster.request("GET", f"{url.path}?{url.query}", url.hostname.split(".")[0]) for url in urls]
        return [reply.json()["jobs"] for reply in replies], {q for url in urls for q in parse_qs(url.query)["queue"]}

    scaled = [name for kind, name in cluster.objects if kind == "ScaledObject" and name != "cfd-gpu-worker"]
    assert set().union(*(counted(name)[1] for name in scaled)) == cluster.gauge("illumap_workers").keys()

    # With no GPU worker, a simulation that asks for one waits, and wakes the scaler.
    assert counted("cfd-gpu-worker")[0] == [0, 0]
    cluster.client.start_simulation({"genome": CIRCLE}, engine="cuda")
    assert counted("cfd-gpu-worker")[0] == [1, 0]


def test_on_sigterm_a_worker_hands_back_its_job_and_a_service_answers_those_who_wait(cluster):
    id = cluster.client.start_simulation({"genome": CIRCLE}, steps=2_000_000).id
    eventually(lambda: cluster.client.simulation(id).state == "running")
    assert cluster.gauge("illumap_jobs", state="running")["simulations-auto"] == 1
    cluster.processes["cfd-worker"].terminate()
    assert cluster.processes["cfd-worker"].wait(120) == 0
    assert cluster.gauge("illumap_jobs", state="queued")["simulations-auto"] == 1

    with socket.create_connection(cluster.sockets["cfd"].getsockname()) as waiter:
        head = f"Host: x\r\nAuthorization: Bearer {SECRETS['token']}\r\nExpect: 100-continue\r\nConnection: close"
        waiter.sendall(f"GET /v1/simulations/{id}?wait=3 HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert waiter.recv(25).startswith(b"HTTP/1.1 100")  # so it has been taken on
        cluster.processes["cfd"].terminate()
        assert b"200 OK" in waiter.makefile("rb").read()
    assert cluster.processes["cfd"].wait(120) == 0
    cluster.sockets["cfd"].close()
    assert "the cfd service" in problem(cluster.request("GET", f"/v1/simulations/{id}"), 503)
    assert cluster.request("GET", "/v1/studies").ok


def test_no_log_has_a_secret_and_no_image_is_written_to(cluster):
    cluster.request("GET", f"/v1/studies/{SECRETS['token']}?token={SECRETS['token']}")
    assert "/v1/studies/***" in cluster.log("search")
    for name in cluster.processes:
        assert not [secret for secret in SECRETS.values() if secret in cluster.log(name)]
    assert not [*(cluster.folder / "images").rglob("*.nbi"), *cluster.folder.glob("*/illumap-data")]
