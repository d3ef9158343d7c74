#!/bin/sh
# Packs the client and, on Linux, the server, for this machine's platform, into target/dist.
set -eu
cd "$(dirname "$0")/.."

target=${CARGO_TARGET_DIR:-target}
platform=$(rustc -vV | sed -n 's/^host: //p')
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
dist=$target/dist
rm -rf "$dist"

# Takes the binary that was built last, and any other files.
pack() {
  name=$1-$version-$platform
  shift
  mkdir -p "$dist/$name/completions"
  cp "$target/release/appkiln" "$dist/$name"
  # The compose files' secrets are kept beside them, and are left out.
  tar -cf - --exclude .env --exclude appkiln.env --exclude certificates README.md LICENSE-MIT LICENSE-APACHE docs "$@" |
    tar -xf - -C "$dist/$name"
  strip "$dist/$name/appkiln"
  for shell in bash zsh fish; do
    "$dist/$name/appkiln" completions $shell >"$dist/$name/completions/appkiln.$shell"
  done
  tar -czf "$dist/$name.tar.gz" -C "$dist" "$name"
  rm -r "${dist:?}/$name"
}

cargo build --release --locked --no-default-features
pack appkiln-client
if [ "$(uname -s)" = Linux ]; then
  cargo build --release --locked
  pack appkiln packaging
fi
cd "$dist"
{ sha256sum ./*.tar.gz || shasum -a 256 ./*.tar.gz; } 2>/dev/null | tee SHA256SUMS
