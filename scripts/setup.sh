#!/bin/sh
# Installs what is missing to run appkiln (`run`), to test it as well (`test`), to test several nodes (`cluster`) or
# containers (`containers`) too, or to compare it with its peers (`bench`), or says what to do.
# `path` prints the folders of the tools that it installs outside the system's packages.
set -eu
cd "$(dirname "$0")/.."

mode=${1:-run}
node_line=22

# The same cache folder that the server picks.
if [ -n "${APPKILN_CACHE_DIR:-}" ]; then
  cache=$APPKILN_CACHE_DIR
elif [ "$(id -u)" = 0 ] && [ -z "${XDG_CACHE_HOME:-}" ]; then
  cache=/var/cache/appkiln
else
  cache=${XDG_CACHE_HOME:-$HOME/.cache}/appkiln
fi
tools=$cache/toolchains
if [ "$mode" = path ]; then
  echo "$tools/node/bin:$tools/bin"
  exit
fi
PATH=$tools/node/bin:$tools/bin:$PATH

have() { command -v "$1" >/dev/null 2>&1; }
say() { printf 'setup: %s\n' "$*" >&2; }
stop() {
  say "$*"
  exit 1
}
at_least() { [ "$(printf '%s\n' "$1" "$2" | sort -V | head -n 1)" = "$2" ]; }

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    return 1
  fi
}

apt_refreshed=
apt_refresh() {
  have apt-get || return 1
  [ -n "$apt_refreshed" ] || as_root apt-get update -qq || return 1
  apt_refreshed=yes
}

apt_install() {
  say "installing $*"
  apt_refresh && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

apt_version() { LC_ALL=C apt-cache policy "$1" 2>/dev/null | sed -n 's/ *Candidate: \([0-9]*:\)\{0,1\}\([0-9][0-9.]*\).*/\2/p'; }

# What Vite 8 runs on.
node_fits() {
  case $1 in
    20.*) at_least "$1" 20.19 ;;
    *) at_least "$1" 22.12 ;;
  esac
}

# A root server runs its sandboxes as `nobody`, who must be able to reach Node.
node_ready() {
  have node && have npm && node_fits "$(node -p process.versions.node)" && unprivileged test -x "$(node -p process.execPath)"
}

unprivileged() {
  if [ "$(id -u)" = 0 ]; then setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; else "$@"; fi
}

download_node() {
  case $(uname -m) in
    x86_64) arch=x64 ;;
    aarch64) arch=arm64 ;;
    *) return 1 ;;
  esac
  have curl || apt_install curl || return 1
  from=${NODEJS_ORG_MIRROR:-https://nodejs.org/dist}/latest-v$node_line.x
  work=$(mktemp -d)
  (
    cd "$work" &&
      curl -fsSL "$from/SHASUMS256.txt" | grep "linux-$arch.tar.gz\$" >sum &&
      curl -fsSLO "$from/$(awk '{print $2}' sum)" &&
      sha256sum --check --quiet sum &&
      mkdir -p "$tools/node" &&
      tar -xzf node-*.tar.gz -C "$tools/node" --strip-components=1 --no-same-owner
  ) && result=0 || result=1
  rm -rf "$work"
  return $result
}

install_node() {
  if apt_refresh && node_fits "$(apt_version nodejs)"; then
    # Some builds of the nodejs package include npm, and conflict with the npm package.
    apt_install nodejs && { have npm || apt_install npm; } && node_ready && return
  fi
  say "installing Node.js $node_line in $tools/node"
  rm -rf "$tools/node"
  if have micromamba; then
    micromamba create -q -y -p "$tools/node" --override-channels -c conda-forge "nodejs=$node_line"
  else
    download_node
  fi
}

have_browser() { have chromium-headless-shell || have chrome-headless-shell; }

install_browser() {
  if apt_refresh && [ -n "$(apt_version chromium-headless-shell)" ]; then
    apt_install chromium-headless-shell fonts-liberation
    return
  fi
  # Ubuntu packages Chromium only as a snap.
  say "installing Playwright's build of Chromium's headless shell in $tools"
  PLAYWRIGHT_BROWSERS_PATH=$tools/browsers npx --yes playwright-core@1 install --with-deps --only-shell chromium || return 1
  mkdir -p "$tools/bin"
  shell=$(find "$tools/browsers" -type f \( -name chrome-headless-shell -o -name headless_shell \) | sort -V | tail -n 1)
  [ -n "$shell" ] && ln -sf "$shell" "$tools/bin/chromium-headless-shell"
}

sandbox_starts() { unprivileged bwrap --unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true; }

have_postgres() { have initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; }

[ "$(uname -s)" = Linux ] || stop "the server needs Linux, for its sandbox."

rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
have cargo || stop "Rust $rust or later is needed. Install it from https://rustup.rs, then run this again."
at_least "$(rustc --version | cut -d ' ' -f 2)" "$rust" || stop "Rust $rust or later is needed. Run: rustup update stable"

set --
have cc || set -- "$@" build-essential
have bwrap || set -- "$@" bubblewrap
have git || set -- "$@" git
have prlimit && have taskset || set -- "$@" util-linux
[ -e /etc/ssl/certs/ca-certificates.crt ] || ! have apt-get || set -- "$@" ca-certificates
[ "$mode" = run ] || have_postgres || set -- "$@" postgresql
[ "$mode" = run ] || have nginx || [ -x /usr/sbin/nginx ] || set -- "$@" nginx-light
[ "$mode" != cluster ] || have redis-server || have valkey-server || set -- "$@" redis-server
[ "$mode" = run ] || have openssl || set -- "$@" openssl
if [ "$mode" = containers ]; then
  have podman || set -- "$@" podman
  have runc || set -- "$@" runc
  have catatonit || set -- "$@" catatonit
  have newuidmap || set -- "$@" uidmap
  have debootstrap || [ -x /usr/sbin/debootstrap ] || set -- "$@" debootstrap debian-archive-keyring
  # Before Debian 13, the client comes only with the engine.
  have docker || set -- "$@" "$(apt_refresh >&2 && [ -n "$(apt_version docker-cli)" ] && echo docker-cli || echo docker.io)"
fi
[ "$mode" != bench ] || have wrk || set -- "$@" wrk
[ "$mode" = run ] || have curl || set -- "$@" curl
[ "$mode" = run ] || python3 -c 'import ensurepip' 2>/dev/null || set -- "$@" python3-venv
[ $# = 0 ] || apt_install "$@" ||
  stop "could not install: $*. As root, run \`apt-get install $*\` (or your system's equivalent), then run this again."

at_least "$(bwrap --version | cut -d ' ' -f 2)" 0.8 ||
  stop "bubblewrap 0.8 or later is needed, as in Debian 12 and Ubuntu 24.04. Upgrade the system, or put a newer bwrap on PATH."

if ! sandbox_starts 2>/dev/null; then
  if [ "$(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
    profile=/etc/apparmor.d/appkiln-bwrap
    say "installing $profile, which lets bubblewrap make user namespaces"
    { as_root install -m 644 packaging/apparmor/appkiln-bwrap $profile && as_root apparmor_parser -r $profile; } ||
      stop "as root, run: install -m 644 $PWD/packaging/apparmor/appkiln-bwrap $profile && apparmor_parser -r $profile"
  fi
  sandbox_starts || stop "bubblewrap cannot make a sandbox here: it needs unprivileged user namespaces.
  On a host, as root: sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=15000
  In a container, pass the security options in docs/containers.md."
fi

node_ready || { install_node && hash -r && node_ready; } ||
  stop "could not install Node.js. Install 20.19+ or 22.12+ with npm, for all users (https://nodejs.org), then run this again."

if ! have_browser && ! install_browser; then
  advice="could not install Chromium's headless shell. Put a \`chromium-headless-shell\` on PATH (Debian: apt-get install chromium-headless-shell)."
  [ "$mode" = run ] || stop "$advice"
  say "$advice Without it, projects have no thumbnails."
fi

if [ "$mode" != run ] && ! have cargo-nextest; then
  say "installing cargo-nextest in $tools"
  cargo install --quiet --locked --root "$tools" cargo-nextest
fi

if [ "$mode" = cluster ] && ! have weed; then
  have micromamba || stop "SeaweedFS is needed, as an S3 server. Put its \`weed\` on PATH, or install micromamba, then run this again."
  say "installing SeaweedFS in $tools/seaweedfs"
  rm -rf "$tools/seaweedfs"
  micromamba create -q -y -p "$tools/seaweedfs" --override-channels -c conda-forge "seaweedfs=4"
  mkdir -p "$tools/bin"
  ln -sf "$tools/seaweedfs/bin/weed" "$tools/bin/weed"
fi

if [ "$mode" = bench ] && ! have durable-streams-server; then
  say "installing the durable-streams server in $tools"
  cargo install --quiet --root "$tools" durable-streams@0.1.5
fi

if [ "$mode" = bench ] && ! have litellm; then
  say "installing LiteLLM in $tools/litellm"
  python3 -m venv "$tools/litellm"
  "$tools/litellm/bin/pip" install --quiet 'litellm[proxy]==1.*'
  ln -sf "$tools/litellm/bin/litellm" "$tools/bin/litellm"
fi
