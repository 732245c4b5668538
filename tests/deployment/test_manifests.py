"""The manifests and the Compose file, before a real API server and against each other."""

import re
import secrets
import shutil
import socket
import subprocess
import tomllib
from contextlib import ExitStack
from itertools import product
from urllib.parse import urlsplit

import pytest
import yaml

from illumap.settings import Settings
from support import ROOT, eventually

OVERLAYS = sorted(path.name for path in (ROOT / "k8s/overlays").iterdir())
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
MANUAL = (ROOT / "docs/deployment.md").read_text("utf-8")


def keda_kind(kind):
    """KEDA's own definitions are in no package, so this one takes any spec."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.keda.sh"},
        "spec": {
            "group": "keda.sh",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def kubectl(program, tmp_path_factory):
    """Calls an API server of its own, which has the namespace and no nodes."""
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},tester,tester,system:masters\n")
    subprocess.run([program("openssl"), "genrsa", "-out", "accounts.key", "2048"], cwd=folder, check=True)
    with ExitStack() as stack:
        held = stack.enter_context(socket.socket())  # keeps the port from others, and shares it with the server
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        store = f"""{program("etcd")} --listen-client-urls=unix://client:0 --advertise-client-urls=unix://client:0
            --listen-peer-urls=unix://peer:0 --unsafe-no-fsync"""
        server = f"""{program("kube-apiserver")} --etcd-servers=unix://client:0 --cert-dir=.
            --token-auth-file=tokens.csv --permit-port-sharing
            --bind-address=127.0.0.1 --secure-port={port} --advertise-address=127.0.0.1
            --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=test
            --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key"""
        log = stack.enter_context((folder / "log").open("w"))
        for command in (store, server):
            stack.callback(stack.enter_context(subprocess.Popen(command.split(), cwd=folder, stderr=log)).kill)

        def run(*arguments, objects=()):
            (folder / "config").touch()
            options = f"""--server=https://127.0.0.1:{port} --token={token} --certificate-authority=apiserver.crt
                --kubeconfig=config --cache-dir=cache --warnings-as-errors"""
            command = [program("kubectl"), *options.split(), *arguments]
            return subprocess.run(command, cwd=folder, input=yaml.dump_all(objects), capture_output=True, text=True)

        eventually(lambda: run("get", "--raw=/readyz").returncode == 0)
        kinds = map(keda_kind, ["ScaledObject", "TriggerAuthentication"])
        run("apply", "-f", "-", "-f", ROOT / "k8s/base/namespace.yaml", objects=kinds).check_returncode()
        eventually(lambda: run("get", "scaledobjects,triggerauthentications").returncode == 0)
        yield run


def pods(objects):
    return {name: o["spec"]["template"] for (kind, name), o in objects.items() if "template" in o.get("spec", ())}


def containers(objects):
    return [
        c for pod in pods(objects).values() for c in pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
    ]


def found(tree, key):
    """Every value of a key, at any depth."""
    if isinstance(tree, dict):
        return [tree[key]] if key in tree else found(list(tree.values()), key)
    return [value for branch in tree for value in found(branch, key)] if isinstance(tree, list) else []


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_an_api_server_takes_the_overlay_at_the_restricted_level(kubectl, overlay):
    ran = kubectl("apply", "-k", ROOT / "k8s/overlays" / overlay, "--dry-run=server", "--validate=strict")
    assert (ran.returncode, ran.stderr) == (0, "")


def test_the_manuals_own_overlay_works(kubectl, tmp_path):
    mine = shutil.copytree(ROOT / "k8s", tmp_path / "k8s") / "mine"
    mine.mkdir()
    (mine / "kustomization.yaml").write_text(re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[0])
    ran = kubectl("apply", "-k", mine, "--dry-run=server", "--output=yaml")
    assert (ran.returncode, ran.stderr) == (0, "")
    assert f"registry.example.com/illumap-studio:{VERSION}" in ran.stdout
    assert "ILLUMAP_LOG_LEVEL: WARNING" in ran.stdout and "illumap.example.com" not in ran.stdout


def test_that_server_refuses_a_pod_that_may_run_as_root(kubectl, rendered):
    careless = yaml.safe_load(yaml.dump(rendered("cpu")["Deployment", "cfd"]).replace("Root: true", "Root: false"))
    ran = kubectl("apply", "-f", "-", "--dry-run=server", objects=[careless])
    assert ran.returncode == 1
    assert "restricted" in ran.stderr


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_reference_leads_somewhere(rendered, compose, overlay):
    objects = rendered(overlay)
    every = list(objects.values())
    assert not [name for kind, name in objects if kind == "Secret"]
    keys = found(every, "secretKeyRef") + [ref for refs in found(every, "secretTargetRef") for ref in refs]
    (command,) = re.findall(r"create secret generic illumap (?:.*\\\n)*.*", MANUAL)
    assert {(ref["name"], ref["key"]) for ref in keys} == set(
        product(["illumap"], re.findall(r"literal=(.+?)=", command))
    )
    assert not found(every, "optional")
    assert all(f"create secret tls {name} " in MANUAL for name in found(every, "secretName"))
    assert all(("ConfigMap", ref["name"]) in objects for ref in found(every, "configMapRef"))
    assert all(ref["key"] in objects["ConfigMap", ref["name"]]["data"] for ref in found(every, "configMapKeyRef"))
    assert all(("TriggerAuthentication", ref["name"]) in objects for ref in found(every, "authenticationRef"))
    for target in found(every, "scaleTargetRef"):
        assert "replicas" not in objects["Deployment", target["name"]]["spec"]
    assert all(("Service", backend["service"]["name"]) in objects for backend in found(every, "backend"))

    built = {service["image"] for service in compose.values() if "build" in service}
    assert all(image.endswith(f":{VERSION}") for image in built)
    assert {container["image"] for container in containers(objects)} <= built | {compose["postgres"]["image"]}
    for (kind, name), service in objects.items():
        if kind == "Service":
            pod = pods(objects)[name]
            assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
            assert found(service, "port") == found(pod, "containerPort")


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_pods_are_bounded_and_share_no_disk(rendered, overlay):
    objects = rendered(overlay)
    for container in containers(objects):
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"]["limits"]["memory"] and container["resources"]["requests"]["cpu"]
    assert all("emptyDir" in volume for pod in pods(objects).values() for volume in pod["spec"]["volumes"])
    for (kind, _), each in objects.items():
        assert kind != "Deployment" or found(each, "livenessProbe")


def test_every_setting_is_one_that_illumap_reads(rendered):
    texts = [yaml.dump([*rendered("keda-gpu").values()]), MANUAL]
    texts += [(ROOT / "docker" / name).read_text() for name in ("Dockerfile", "compose.yaml")]
    names = {name.lower() for name in re.findall(r"ILLUMAP_([A-Z_]+)", "\n".join(texts))}
    assert names - set(Settings.model_fields) == {"service", "listen"}  # gunicorn's, and Compose's own


def selects(selector, labels):
    conditions = selector.get("matchExpressions", [])
    assert all(condition["operator"] == "In" for condition in conditions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(condition["key"]) in condition["values"] for condition in conditions
    )


def test_the_network_policies_let_through_calls_to_the_services_and_the_store_alone(rendered):
    objects = rendered("keda-gpu")
    labels = {name: pod["metadata"]["labels"] for name, pod in pods(objects).items()}
    policies = [each["spec"] for (kind, _), each in objects.items() if kind == "NetworkPolicy"]
    assert any(not policy["podSelector"] and len(policy["policyTypes"]) == 2 for policy in policies)

    def allows(pod, way, side, peer, port):
        own = [policy for policy in policies if selects(policy["podSelector"], labels[pod])]
        rules = [rule for policy in own for rule in policy.get(way, []) if port in found(rule["ports"], "port")]
        peers = [
            selector for rule in rules for selector in (found(rule[side], "podSelector") if side in rule else [{}])
        ]
        return any(selects(selector, labels[peer]) for selector in peers)

    ports = {name: found(each, "port")[0] for (kind, name), each in objects.items() if kind == "Service"}
    allowed = {
        (a, b)
        for a, b in product(labels, ports)
        if allows(a, "egress", "to", b, ports[b]) and allows(b, "ingress", "from", a, ports[b])
    }
    services = {urlsplit(url).hostname for url in re.findall(r"http://\S+", yaml.dump(found(objects, "data")))}
    assert services == {"search", "surrogate", "cfd", "phenotype"}
    calls = set(product(labels.keys() - {"postgres", "migrate"}, services))
    assert allowed == calls | set(product(labels.keys() - {"studio"}, ["postgres"])) - {("postgres", "postgres")}


def test_compose_runs_what_the_cluster_runs(rendered, compose):
    objects = rendered("gpu")
    assert compose.keys() == pods(objects).keys()
    (settings,) = (each["data"] for (_, name), each in objects.items() if name.startswith("settings-"))
    for name, pod in pods(objects).items():
        service, (container,) = compose[name], pod["spec"]["containers"]
        assert service["image"] == container["image"]
        if name != "postgres":
            assert service.get("command") == container.get("command")
            assert all(service["environment"][key] == url for key, url in settings.items() if key.endswith("_URL"))
            assert (
                ("PGPASSWORD" in service["environment"]) == ("PGPASSWORD" in yaml.dump(container)) == (name != "studio")
            )
    assert [name for name, service in compose.items() if "ports" in service] == ["studio"]


@pytest.mark.parametrize(
    ("given", "missing"), [("ILLUMAP_TOKEN", "DATABASE_PASSWORD"), ("DATABASE_PASSWORD", "ILLUMAP_TOKEN")]
)
def test_compose_has_no_default_for_a_secret(compose_config, given, missing):
    ran = compose_config(**{given: "x"})
    assert ran.returncode
    assert missing in ran.stderr
