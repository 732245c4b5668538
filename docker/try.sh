#!/usr/bin/env bash
# Builds the images with buildah, and runs a small wind study in them on loopback, with no Docker engine.
# It needs an empty PostgreSQL database in ILLUMAP_DATABASE_URL, and the ports from PORT to PORT + 4.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${ILLUMAP_DATABASE_URL:?}" "${BASE:=python:3.12-slim}" "${PORT:=8750}"
token=$(openssl rand -hex 16) logs=$(mktemp -d) services=(studio search surrogate cfd phenotype)
limits=(--ulimit nofile=4096:4096 --ulimit nproc=4096:4096)  # buildah's defaults may be more than it can set
settings=(--env "ILLUMAP_TOKEN=$token" --env "ILLUMAP_DATABASE_URL=$ILLUMAP_DATABASE_URL" --env ILLUMAP_AUTO_MIGRATE=false)
declare -A containers

finish() {
    for job in $(jobs -p); do kill -- "-$job" || true; done
    wait
    buildah rm "${containers[@]}" >/dev/null
    echo "The logs are in $logs"
}
trap finish EXIT

for i in "${!services[@]}"; do
    service=${services[i]}
    buildah build "${limits[@]}" --network host --build-arg "BASE=$BASE" --build-arg "SERVICE=$service" \
        --file docker/Dockerfile --tag "illumap-$service" . >"$logs/build-$service" 2>&1
    containers[$service]=$(buildah from "${limits[@]}" --network host --pull-never "illumap-$service")
    [[ $service == studio ]] || settings+=(--env "ILLUMAP_${service^^}_URL=http://127.0.0.1:$((PORT + i))")
done

buildah run "${settings[@]}" "${containers[search]}" illumap migrate
set -m  # a process group for each, since buildah alone leaves its children running
for i in "${!services[@]}"; do
    service=${services[i]}
    read -ra command < <(buildah inspect --format '{{range .OCIv1.Config.Cmd}}{{.}} {{end}}{{println}}' "${containers[$service]}")
    buildah run "${settings[@]}" --env "GUNICORN_CMD_ARGS=--bind=127.0.0.1:$((PORT + i))" "${containers[$service]}" \
        "${command[@]}" 2>"$logs/$service" &
    [[ $service == studio ]] ||
        buildah run "${settings[@]}" "${containers[$service]}" illumap worker "$service" 2>"$logs/$service-worker" &
done
set +m

buildah run --env "ILLUMAP_TOKEN=$token" --env "ILLUMAP_URL=http://127.0.0.1:$PORT" "${containers[studio]}" python -c '
import os
from illumap.client import Client

study = Client(retries=60).create_study(problem="wind", budget=40, simulation={"steps": 100})
ended = study.wait()
assert (ended.state, ended.evaluations) == ("done", 40), ended
print(f"As user {os.getuid()}: {ended.evaluations} simulations, and {len(study.archive().elites)} elites")'
