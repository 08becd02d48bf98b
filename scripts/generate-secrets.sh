#!/bin/sh
# Writes the passwords of the Compose deployment into a folder, once.
set -eu
umask 077
cd "$1"

for name in database redis; do
    [ -s "$name" ] || od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$name"
done

# Services that are already running may read these at any moment.
write() { cat >"$1.new" && mv "$1.new" "$1"; }
echo "*:*:*:waypost:$(cat database)" | write pgpass
printf 'requirepass %s\nsave ""\n' "$(cat redis)" | write redis.conf
printf 'redis://:%s@%s/0' "$(cat redis)" "$2" | write broker_url
