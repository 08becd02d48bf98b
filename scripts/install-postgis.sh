#!/bin/sh
# Install PostgreSQL with PostGIS from the system's package manager.
set -eu

if command -v apt-get >/dev/null; then
    as_root=
    if [ "$(id -u)" != 0 ]; then
        as_root=sudo
        if ! sudo -v 2>/dev/null; then
            echo "PostGIS is missing. Ask an administrator to run: apt-get install postgresql postgresql-postgis" >&2
            exit 1
        fi
    fi
    $as_root apt-get update -qq
    # The newest PostGIS package brings the server that it was built for.
    package=$(apt-cache search --names-only '^postgresql-[0-9]+-postgis-[0-9]+$' | cut -d' ' -f1 | sort -V | tail -n 1)
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        "$package" "$package-scripts" "${package%-postgis-*}"
elif command -v brew >/dev/null; then
    # Homebrew builds PostGIS for a few PostgreSQL versions, and does not install any of them with it.
    brew install postgis "$(brew deps --include-build --direct postgis | grep '^postgresql@' | sort -V | tail -n 1)"
else
    echo "Install PostgreSQL 14 or later with PostGIS, and put its initdb on the PATH." >&2
    exit 1
fi
