#!/bin/sh
# Lints the compose files, their Caddyfile, the AppArmor profile and the release workflow. It starts no container.
# Linters that are missing go where scripts/setup.sh puts its tools.
set -eu
cd "$(dirname "$0")/../.."

tool_path=$(sh scripts/setup.sh path)
tools=$(dirname "${tool_path##*:}")
linters=$tools/container-linters
PATH=$linters/bin:$tool_path:$PATH:/usr/sbin

have() { command -v "$1" >/dev/null 2>&1; }
say() { printf 'lint: %s\n' "$*" >&2; }
stop() {
  say "$*"
  exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if ! { have actionlint && have caddy && have docker-compose && have shellcheck; }; then
  have micromamba ||
    stop "actionlint, caddy, docker-compose and shellcheck are needed. Put them on PATH, or install micromamba, then run this again."
  say "installing actionlint, Caddy, Docker Compose and ShellCheck in $linters"
  rm -rf "$linters"
  micromamba create -q -y -p "$linters" --override-channels -c conda-forge \
    'actionlint>=1.7.8' caddy=2 'docker-compose>=2.24' shellcheck
fi

# Installing AppArmor's package would load its profiles into the kernel, so it is only unpacked.
if [ -e /etc/apparmor.d/abi/3.0 ] && have apparmor_parser; then
  apparmor=
else
  apparmor=$tools/apparmor
  if [ ! -d "$apparmor" ]; then
    say "unpacking AppArmor's parser in $apparmor"
    (cd "$work" && apt-get download -qq apparmor 2>/dev/null && dpkg-deb --extract apparmor_*.deb apparmor) ||
      stop "could not download the package apparmor. As root, run \`apt-get update\`, then run this again."
    mkdir -p "$tools"
    mv "$work/apparmor" "$apparmor"
  fi
  PATH=$apparmor/sbin:$apparmor/usr/sbin:$PATH
fi

# The copies keep a real .env and real certificates out of this.
for file in compose.yaml compose.postgres-s3.yaml example.env seccomp.json; do
  cp "packaging/containers/$file" "$work"
done
sed "s#/certificates/#$work/#g" packaging/containers/Caddyfile >"$work/Caddyfile"

# Prints the configuration with PostgreSQL and S3, or without them, given the variables among the arguments.
compose() {
  (cd "$work" && env -i PATH="$PATH" HOME="$work" "$@" docker-compose --env-file example.env config --format json)
}
hosts='DOMAIN=build.example.com APPS_DOMAIN=apps.example.com'
storage="$hosts COMPOSE_FILE=compose.yaml:compose.postgres-s3.yaml"
secrets='POSTGRES_PASSWORD=made-up S3_SECRET=made-up SECRET_KEY=made-up'

# shellcheck disable=SC2086 # Each of these is a list of variables.
{
  for variables in "$hosts" "$hosts PATH_MODE=on" "$storage $secrets"; do
    compose $variables >"$work/compose.json"
    published=$(node --print 'Object.entries(JSON.parse(fs.readFileSync(0)).services)
      .filter(([, service]) => service.ports).map(([name]) => name).join()' <"$work/compose.json")
    [ "$published" = caddy ] || stop "only Caddy may publish ports, but these do: $published"
  done

  for secret in $secrets; do
    if compose $storage $secrets "${secret%=*}=" >/dev/null 2>&1; then
      stop "the compose files accept an empty ${secret%=*}"
    fi
  done

  caddy fmt --diff packaging/containers/Caddyfile >"$work/log" 2>&1 || stop "$(cat "$work/log")"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=made-up \
    -addext 'subjectAltName=DNS:*.apps.example.com' -keyout "$work/apps.key" -out "$work/apps.crt" 2>/dev/null
  for snippet in apps apps-in-path-mode; do
    env -i PATH="$PATH" HOME="$work" $hosts APPS_SNIPPET=$snippet \
      caddy validate --config "$work/Caddyfile" >"$work/log" 2>&1 || stop "$(cat "$work/log")"
  done
}

apparmor_parser --skip-kernel-load --skip-cache --quiet --config-file /dev/null --base "$apparmor/etc/apparmor.d" \
  packaging/containers/appkiln-container.apparmor >"$work/log" 2>&1 || stop "$(cat "$work/log")"
actionlint .github/workflows/release.yml
shellcheck --external-sources scripts/containers/lint.sh scripts/containers/test-image.sh
say "the compose files, the Caddyfile, the AppArmor profile and the workflow passed"
