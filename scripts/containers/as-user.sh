#!/bin/sh
# Cargo's runner for the tests on Podman: runs a test program as the user of rootless Podman.
# That user may be unable to reach the checkout, so it gets copies of the program and of appkiln.
set -eu
# shellcheck source=scripts/containers/environment.sh
. "$(dirname "$0")/environment.sh"

program=$1
shift
copies=$podman_home.bin
mkdir -p "$copies"
# Test programs are in the folder `deps`, beside appkiln.
flock "$copies" cp --update --remove-destination "$program" "$(dirname "$program")/../appkiln" "$copies"
chmod -R a+rX "$copies"

as_podman_user APPKILN_TEST_BINARY="$copies/appkiln" "$copies/$(basename "$program")" "$@"
