"""Schemathesis on each service's OpenAPI document: no 5xx, and no reply outside the schema.

    python benchmarks/fuzz.py                 # every service by itself
    python benchmarks/fuzz.py cfd --paths estimate

Random bodies seldom pass the checks between fields, and random ids name nothing. So most requests get the id of
something that exists, and sound bodies are also sent with one value at a time made odd.
"""

import argparse
import itertools
import re
import sys
import warnings
import zlib
from collections import Counter

import schemathesis
from schemathesis.checks import CHECKS, load_all_checks
from schemathesis.core.failures import FailureGroup
from schemathesis.engine import events, from_schema

from cluster import DATABASES, Cluster, session
from sound import SERVICES, altered, furnish, sound_calls

CHECKED = ["status_code_conformance", "content_type_conformance", "response_schema_conformance"]
ODD = [None, True, 0, -1, 2**63, 10**400, 5e-324, -1e100, 1e308, "", "\0", "é" * 200, [], [[]], [None], {}, {"": 1}]


@schemathesis.check
def no_server_error(_, response, case):
    """But for trials that aren't ready, as no worker is there to choose them."""
    if response.status_code >= 500 and not (case.path.endswith("/ask") and "retry-after" in response.headers):
        raise AssertionError(f"{response.status_code} {response.text[:200]}")


@schemathesis.serializer("application/gzip", "application/octet-stream", "text/csv")
def as_it_is(_, body):
    return body if isinstance(body, bytes) else getattr(body, "data", ascii(body).encode())


def steer(case, known):
    """Swaps most made-up ids for real ones, and waits for nothing."""
    turn = zlib.crc32(ascii([case.path_parameters, case.query, case.body]).encode())
    if case.method.upper() != "DELETE" and not case.path.endswith(("/cancel", "/pause")) and turn % 8:
        for before, name in re.findall(r"([^/]+)/(?={(\w+)})", case.path):
            if (ids := known.get(before)) and case.path_parameters.get(name) != ids[0]:
                case.path_parameters[name] = ids[turn // 8 % len(ids)]
    if case.query and "wait" in case.query:
        case.query["wait"] = 0
    if case.path.endswith("/ask") and isinstance(case.body, dict):
        case.body["wait"] = 0


def odd_ones(part):
    yield from ODD
    if isinstance(part, dict):
        yield from ({key: value for key, value in part.items() if key != gone} for gone in part)
    elif isinstance(part, list):
        yield from (part[1:], part[:1] + part, part[:1] * len(part))


def faults_of(url, known, *, paths, examples, seed, thorough):
    """Yields the operation, the fault and a command that repeats it."""
    config = {
        "seed": seed,
        "continue-on-failure": True,
        "max-redirects": 0,
        "request-timeout": 120,
        "suppress-health-check": ["all"],
        "cache": {"enabled": False},
        "generation": {"max-examples": examples, "no-shrink": True, "database": "none"},
        # The coverage phase would build 2,000 polygons of 10,000 points each; limits.py tries the sizes.
        "phases": {phase: {"enabled": False} for phase in ("coverage", "stateful", "examples")}
        | {"fuzzing": {"extra-data-sources": {"responses": False}}},  # or it would delete what it finds listed
        "checks": {"enabled": False, **{name: {"enabled": True} for name in [*CHECKED, "no_server_error"]}},
    }
    with session() as http:
        document = http.get(f"{url}/openapi.json").json()
    schema = schemathesis.openapi.from_dict(document, config=schemathesis.Config.from_dict(config))
    schema.config.update(base_url=url)
    for event in from_schema(schema.include(path_regex=paths)).execute():
        if isinstance(event, events.NonFatalError):
            yield event.label, f"it could not be tried: {event.value!r}", ""
        elif isinstance(event, events.Interrupted):
            raise KeyboardInterrupt
        elif isinstance(event, events.FatalError):
            raise event.exception
        elif isinstance(event, events.ScenarioFinished):
            for check in itertools.chain(*event.recorder.checks.values()):
                if found := check.failure_info:
                    yield event.recorder.label, f"{found.failure.title}: {found.failure.message}", found.code_sample
    load_all_checks()
    for path, filled, sound in sound_calls(known) if thorough else ():
        if path in document["paths"] and re.search(paths, path):
            ids = {"id": filled.split("/")[3]} if "{id}" in path else {}
            for _, body in [((), sound), *altered(sound, odd_ones)]:
                case = schema[path]["POST"].Case(path_parameters=ids, body=body, media_type="application/json")
                response = case.call()
                assert body is not sound or response.status_code < 300, response.text
                try:
                    case.validate_response(response, checks=[*CHECKS.get_by_names(CHECKED), no_server_error])
                except FailureGroup as group:
                    yield f"POST {path}", str(group.exceptions[0]), case.as_curl_command()


def faults_of_protocols(url, known, *, paths, **_):
    """Hops and UM-Bridge have no OpenAPI document."""
    with session() as http:
        for path, _, sound in sound_calls(known):
            if not path.startswith("/v1") and re.search(paths, path):
                for _, body in altered(sound, odd_ones):
                    if (response := http.post(url + path, json=body, timeout=120)).status_code >= 500:
                        yield f"POST {path}", response.text, ascii(body)


def run(services, database, *, paths, examples, seed, short):
    """A `short` run has one process for all the services, no finished work and only random requests."""
    with Cluster(database, SERVICES, together=short) as cluster:
        for service in SERVICES[: 1 if short else None]:
            cluster.serve(service)
        known, statuses, seen = furnish(cluster, workers=not short), Counter(), Counter()
        schemathesis.hook("before_call")(lambda _, case, kwargs: steer(case, known))
        schemathesis.hook("after_call")(lambda _, case, response: statuses.update([response.status_code]))
        options = {"paths": paths, "examples": examples, "seed": seed, "thorough": not short}
        for service in services[: 1 if short else None]:
            find = faults_of_protocols if service == "studio" else faults_of
            for label, fault, command in find(cluster.client(service).url, known, **options):
                seen[label] += 1
                if seen[label] <= 3:
                    print(f"\n{label}: {fault[:600]}\n  {command[:1500]}", flush=True)
        # The last two lines of each traceback.
        errors = Counter(re.findall(r"(?m)^  File .*\n(?:    .*\n)*(?=(\w[\w.]*: .{0,200}))", cluster.log.read_text()))
        print(*(f"{count} x {error}" for error, count in errors.items()), sep="\n")
        print(f"{statuses.total():,} requests, {dict(sorted(statuses.items()))}; faults: {dict(seen) or 'none'}")
        return bool(seen) or not statuses[200]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("services", nargs="*", default=SERVICES)
    parser.add_argument("--database", choices=DATABASES, default="postgresql")
    parser.add_argument("--paths", default="/", help="a regular expression")
    parser.add_argument("--examples", type=int, default=100, help="random requests for each operation")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--short", action="store_true")
    warnings.simplefilter("ignore")
    sys.exit(run(**vars(parser.parse_args())))
