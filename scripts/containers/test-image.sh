#!/bin/sh
# Builds the server's image from the Dockerfile with rootless Podman, and tries it with the options of docs/containers.md.
# Run scripts/containers/setup.sh first. `test-image.sh IMAGE` tries an image that Podman already has.
#
# It builds the files that git tracks, as they are in the checkout. No image is pulled: the Rust base is made from the
# test base and this machine's toolchain. The images stay, and so does Cargo's cache in /var/tmp/buildah-cache*, so that
# the next test compiles only our own crate.
set -eu
cd "$(dirname "$0")/../.."
. scripts/containers/environment.sh

name=appkiln-image-test-$$
image=${1:-localhost/appkiln-image-test}
rust_image=localhost/appkiln-image-test-rust:$(rustc --version | cut -d ' ' -f 2)
grace_seconds=20
# Builds and containers get this machine's certificates as a mount, in case its registries are behind a proxy.
certificates=--volume=/etc/ssl/certs/ca-certificates.crt:/run/host-certificates.crt:ro

say() { printf 'test-image: %s\n' "$*" >&2; }
milliseconds() { date +%s%3N; }

# Without systemd, Podman logs errors about every health check's timer. A command that fails still says why.
podman() { as_podman_user timeout --kill-after 10 "${limit_seconds:-300}" podman --log-level fatal "$@"; }

fail() {
  podman logs --tail 40 "$name" >&2 || true
  say "FAILED: $*"
  exit 1
}

clean_up() {
  podman rm --force --ignore --time 0 "$name" "$name-doctor" >/dev/null || true
  podman volume rm --force "$name" >/dev/null 2>&1 || true
  rm -rf "$work"
}

# Podman's user may be unable to read the checkout, so it gets copies.
work=$(mktemp -d)
trap clean_up EXIT
trap 'exit 1' HUP INT TERM
chmod 755 "$work"
install -m 644 packaging/containers/seccomp.json "$work"

build_rust_base() {
  mkdir -p "$work/rust/toolchain/bin"
  sysroot=$(rustc --print sysroot)
  cp "$sysroot/bin/cargo" "$sysroot/bin/rustc" "$work/rust/toolchain/bin"
  cp -R "$sysroot/lib" "$work/rust/toolchain"
  cat >"$work/rust/Dockerfile" <<END
FROM $base_image
COPY toolchain /usr/local
ENV CARGO_HTTP_CAINFO=/run/host-certificates.crt NODE_EXTRA_CA_CERTS=/run/host-certificates.crt
END
  chmod -R a+rX "$work/rust"
  podman build --quiet --layers=false --tag "$rust_image" "$work/rust" >/dev/null
}

# Builds the Dockerfile under the given tag, and removes the image that had that tag before.
build_stage() (
  tag=$1
  shift
  previous=$(podman images --quiet "$tag")

  limit_seconds=3600
  if ! podman build --format docker --network host --force-rm "$certificates" --tag "$tag" "$@" \
    --build-arg BASE="$base_image" --build-arg RUST_BASE="$rust_image" --build-arg PROFILE=quick \
    "$work/source" >"$work/build.log" 2>&1; then
    tail -n 40 "$work/build.log" >&2
    say "FAILED: the image did not build"
    exit 1
  fi

  if [ -n "$previous" ] && [ "$previous" != "$(podman images --quiet "$tag")" ]; then
    podman rmi "$previous" >/dev/null || true
  fi
)

build_image() {
  podman image exists "$rust_image" || build_rust_base

  mkdir "$work/source"
  git ls-files -z | tar --create --null --ignore-failed-read --files-from - | tar --extract --directory "$work/source"
  chmod -R a+rX "$work/source"

  say "building $image, which takes some minutes"
  # The first stage gets a tag too, so that the next test can reuse its layers, and then remove it.
  build_stage "$image-build" --target build
  build_stage "$image"
}

# Runs `podman run` with the documented options, but for the two that let bubblewrap work. The host's network stands in
# for `--publish`, which needs /dev/net/tun.
run_container() {
  podman run --network host --env APPKILN_LISTEN="$address" \
    "$certificates" --env SSL_CERT_FILE=/run/host-certificates.crt \
    --volume "$name:/var/lib/appkiln" --stop-timeout $grace_seconds \
    --read-only --tmpfs /tmp --cap-drop ALL --security-opt no-new-privileges "$@"
}
seccomp=--security-opt=seccomp=$work/seccomp.json
unmask='--security-opt=unmask=/proc/*'

# Podman leaves periodic health checks to systemd, which may be absent. So they are run from here.
start_server() {
  started=$(milliseconds)
  run_container --detach --name "$name" "$seccomp" "$unmask" "$image" >/dev/null
  until podman healthcheck run "$name" >/dev/null 2>&1; do
    [ $(($(milliseconds) - started)) -lt 60000 ] || fail "the health check did not pass within a minute"
    sleep 0.2
  done
  say "healthy $(($(milliseconds) - started)) ms after \`podman run\`"
}

stop_server() {
  started=$(milliseconds)
  podman stop "$name" >/dev/null
  # After the grace period, Podman kills the server, and the code is 137.
  code=$(podman inspect --format '{{.State.ExitCode}}' "$name")
  [ "$code" = 0 ] || fail "the server exited with $code on SIGTERM"
  say "stopped with code 0 in $(($(milliseconds) - started)) ms"
  podman rm "$name" >/dev/null
}

appkiln() { podman exec "$name" appkiln "$@"; }

# Prints the field at a path such as `.run.id` of the JSON on stdin.
field() { node --print "JSON.parse(fs.readFileSync(0))$1"; }

get() {
  curl --fail --silent --show-error --max-time 30 --noproxy '*' --connect-to "::$address" \
    --location --cookie "$work/cookies" --cookie-jar "$work/cookies" "$@"
}

# Saves the preview's page and its script in one file, as a browser with no cookies gets them from a fresh link.
fetch_preview() {
  rm -f "$work/cookies"
  link=$(appkiln projects open "$project" 2>/dev/null) || fail "the project has no preview"
  get "$link" >"$1" || fail "the preview's link did not open"
  grep -qi pomodoro "$1" || fail "the preview is not the example"

  script=$(grep -oE '/assets/[^"]+\.js' "$1" | head -n 1)
  [ -n "$script" ] || fail "the preview has no script"
  get "$(echo "$link" | cut -d / -f 1-3)$script" >>"$1" || fail "the preview's script is not served"
}

# Checks that `doctor` fails, because of the sandbox, when a container has only the given options.
expect_no_sandbox() {
  if run_container --rm --name "$name-doctor" "$@" "$image" doctor >"$work/doctor" 2>&1; then
    fail "doctor passed with only these options: $*"
  fi
  grep -q 'bwrap: ' "$work/doctor" || fail "doctor failed for another reason: $(cat "$work/doctor")"
}

[ $# = 1 ] || build_image
say "the image takes $(($(podman image inspect --format '{{.Size}}' "$image") / 1000000)) MB"

port=$(node --eval 'const server = net.createServer().listen(0, "127.0.0.1", () => {
  console.log(String(server.address().port))
  server.close()
})')
address=127.0.0.1:$port

start_server
podman exec "$name" ps -e -o uid= >"$work/users"
[ "$(sort -u "$work/users" | tr -d ' ')" = 7700 ] || fail "not every process runs as user 7700"
podman logs "$name" 2>&1 | grep -q "^ *http://localhost:$port/" || fail "the log has no sign-in link"
appkiln doctor >"$work/doctor" 2>&1 || fail "doctor failed: $(cat "$work/doctor")"

started=$(milliseconds)
appkiln build --replay example --json >"$work/build.json" 2>"$work/progress" ||
  fail "the example did not build: $(cat "$work/progress")"
say "the example built in $(($(milliseconds) - started)) ms"
project=$(field .project.id <"$work/build.json")
[ "$(field .run.report.visited <"$work/build.json")" = true ] || fail "the browser check was skipped"
fetch_preview "$work/before"
appkiln backup /tmp/backup.tar.gz >&2 || fail "the backup failed"
stop_server

start_server
fetch_preview "$work/after"
cmp "$work/before" "$work/after" || fail "a new container serves another preview"
stop_server

expect_no_sandbox
expect_no_sandbox "$seccomp"
expect_no_sandbox "$unmask"
say "passed"
