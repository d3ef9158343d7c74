#!/bin/sh
# Installs the committed source as users do, and tries each binary outside the checkout, with an empty home and cache.
# Arguments go to `cargo install`: with --debug, it takes a fraction of the time.
set -eu
cd "$(dirname "$0")/.."

repository=$PWD
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$repository/target}"
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
work=$(mktemp -d)
# A root server's sandboxes run as `nobody`.
chmod 755 "$work"
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT

say() { printf 'check-install: %s\n' "$*" >&2; }

# With nothing of the environment but the way to programs and to the npm registry.
clean() {
  exec env -i HOME="$home" APPKILN_CACHE_DIR="$home/cache" PATH="$PATH" \
    $(env | grep -E '^(SSL_CERT_FILE|SSL_CERT_DIR|HTTPS_PROXY|https_proxy|NO_PROXY|no_proxy|APPKILN_PACKAGES__REGISTRY)=') "$@"
}

# Prints the first match in a file that the server is writing.
await() {
  for _ in $(seq 3000); do
    grep -m 1 -oE "$1" "$home/log" && return
    sleep 0.1
  done
  cat "$home/log" >&2
  return 1
}

get() { curl --fail --silent --show-error --noproxy '*' "$@"; }

try() {
  home=$work/home-$1
  mkdir "$home"
  cd "$home"
  started=$(date +%s)
  clean "$work/$1/bin/appkiln" serve --example --listen 127.0.0.1:0 >log 2>&1 &
  server=$!
  address=$(await '127\.0\.0\.1:[0-9]+')
  link=$(await '^http://[a-z0-9-]+\.localhost:[0-9]+/\S+')
  say "from $1: the example's preview came $(($(date +%s) - started)) s after the first start"
  get --location --cookie-jar cookies --connect-to "::$address" "$link" -o preview.html
  grep -qi pomodoro preview.html
  script=$(get "http://$address/" | grep -m 1 -oE '/assets/[^"]+\.js' | head -n 1)
  get "http://$address$script" -o web.js
  grep -q appkiln web.js

  token=$(clean "$work/$1/bin/appkiln" user add me@example.com)
  (clean APPKILN_URL="http://$address" APPKILN_TOKEN="$token" "$work/client/bin/appkiln" build --replay example --out app)
  test -s app/dist/index.html
  kill "$server"
  wait "$server"
  server=
}

cargo package --locked --no-verify --allow-dirty
tar -xzf "$CARGO_TARGET_DIR/package/appkiln-$version.crate" -C "$work" --touch
cd "$work"

# These stand before the real ones, and fail.
mkdir no-node
for program in node npm; do ln -s /bin/false "no-node/$program"; done
PATH=$work/no-node:$PATH cargo install --locked --root client --path "appkiln-$version" --no-default-features "$@"
cargo install --locked --root package --path "appkiln-$version" "$@"
cargo install --locked --root git --git "file://$repository" appkiln "$@"
rm -r "appkiln-$version"

try package
try git
say "both servers ran the example and served the web app, and the client built an app on each"
