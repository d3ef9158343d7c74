#!/bin/sh
# Runs a command with the tests' rootless Podman at hand, both as `podman` and behind the docker client.
# setup.sh must have run.
set -eu
cd "$(dirname "$0")/../.."
. scripts/containers/environment.sh

socket=$podman_runtime/api-$$.sock
# The shell notes its process id and then becomes the service.
# shellcheck disable=SC2016
as_podman_user sh -c 'echo $$ >"$0.pid"; exec podman system service --time 0 "unix://$0"' "$socket" 2>/dev/null &
trap 'kill "$(cat "$socket.pid")"; rm -f "$socket.pid"' EXIT
trap 'exit 130' INT TERM

export DOCKER_HOST="unix://$socket"
attempts=0
until docker version >/dev/null 2>&1; do
  attempts=$((attempts + 1))
  [ $attempts -lt 100 ] || docker version
  sleep 0.1
done

# A test's server has a home folder of its own, in which Podman would find no settings.
export CONTAINERS_CONF="$podman_home/.config/containers/containers.conf"
export CONTAINERS_STORAGE_CONF="$podman_home/.config/containers/storage.conf"
export XDG_RUNTIME_DIR="$podman_runtime"
"$@"
