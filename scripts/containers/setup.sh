#!/bin/sh
# Installs rootless Podman and the docker client for the container tests, and builds the sandbox image with them.
#
# Podman gets a home folder of its own, so that the tests see none of your images and containers. Root also gets an
# ordinary user to run it as.
set -eu
cd "$(dirname "$0")/../.."
. scripts/containers/environment.sh

sh scripts/setup.sh containers

if [ "$(id -u)" = 0 ]; then
  # This also gives the user a range of subordinate ids.
  id "$podman_user" >/dev/null 2>&1 || useradd --no-create-home --home-dir "$podman_home" "$podman_user"
  install -d -m 700 -o "$podman_user" -g "$podman_user" "$podman_home"
else
  install -d -m 700 "$podman_home"
fi

as_podman_user sh -s <<'END'
set -eu
mkdir -p -m 700 "$XDG_RUNTIME_DIR"
mkdir -p .config/containers
printf '%s\n' '[engine]' 'runtime = "runc"' 'cgroup_manager = "cgroupfs"' 'events_logger = "file"' >.config/containers/containers.conf
# Podman's default can be vfs, which copies the whole image for each container.
printf '%s\n' '[storage]' 'driver = "overlay"' "rootless_storage_path = \"$HOME/.local/share/containers/storage\"" \
  "runroot = \"$XDG_RUNTIME_DIR/containers\"" >.config/containers/storage.conf
END

# The base is made from Debian's packages, so that no registry of images is needed.
if ! as_podman_user podman image exists "$base_image"; then
  echo "setup: making $base_image with debootstrap" >&2
  [ "$(id -u)" = 0 ] && as_root= || as_root=sudo
  root=$(mktemp -d)
  $as_root debootstrap --variant=minbase trixie "$root/debian" >/dev/null
  $as_root tar --create --directory "$root/debian" --exclude './dev/*' --exclude '*.deb' . |
    as_podman_user podman import --quiet - "$base_image" >/dev/null
  $as_root rm -rf "$root"
fi

# Podman's cache makes this quick when the Dockerfile has not changed.
echo "setup: building $sandbox_image" >&2
tar --create --directory packaging/sandbox . |
  as_podman_user podman build --quiet --network host --build-arg BASE="$base_image" --tag "$sandbox_image" - >/dev/null
