#!/bin/sh
# Gets redis-server for the tests if there is none: from conda-forge into .tools, or from the system's packages.
set -eu
command -v redis-server >/dev/null && exit 0

for conda in micromamba mamba conda; do
    if command -v "$conda" >/dev/null; then
        exec "$conda" create --yes --quiet --prefix "$PWD/.tools/redis" --override-channels --channel conda-forge redis-server
    fi
done

as_root=$([ "$(id -u)" = 0 ] || echo sudo)
if command -v brew >/dev/null; then
    brew install redis
elif command -v apt-get >/dev/null; then
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq redis-server
elif command -v dnf >/dev/null; then
    $as_root dnf install -y redis
elif command -v apk >/dev/null; then
    $as_root apk add redis
else
    echo "The tests need redis-server 7 or later on PATH, and no known package manager is here." >&2
    exit 1
fi
