#!/bin/sh
# A whole study over plain HTTP, with curl and jq, while `illumap serve` runs. jq is also the evaluator.
set -eu
url=${ILLUMAP_URL:-http://127.0.0.1:8750}

call() {
    path=$1
    shift
    curl --silent --show-error --fail --retry 10 --header "Authorization: Bearer ${ILLUMAP_TOKEN:-}" "$url/v1/$path" "$@"
}

# The open box with the least surface for each volume.
created=$(call studies --data '{
    "name": "boxes",
    "parameters": [{"name": "side", "low": 1, "high": 4}, {"name": "height", "low": 1, "high": 4}],
    "objective": {"name": "surface", "goal": "min"},
    "features": [{"name": "volume", "low": 0, "high": 64, "bins": 4}],
    "budget": 24
}')
study=studies/$(echo "$created" | jq -r .id)

for _ in 1 2 3; do
    trials=$(call "$study/ask" --data '{"count": 8}')
    results=$(echo "$trials" | jq '{results: [.trials[] | {id, values: (.parameters | {
        surface: (.side * .side + 4 * .side * .height), volume: (.side * .side * .height)})}]}')
    call "$study/tell" --data "$results" >/dev/null
done

call "$study/archive" | jq -c '.elites[] | .parameters + .values'
call "$study/map.png" --output map.png
