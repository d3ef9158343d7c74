# What the scripts beside this one share. They read it with `.`, from the root of the checkout.
# shellcheck shell=sh disable=SC2034

base_image=localhost/appkiln-test-base
sandbox_image=localhost/appkiln-sandbox

if [ "$(id -u)" = 0 ]; then podman_user=appkiln-test; else podman_user=$(id -un); fi
podman_home=/var/tmp/appkiln-podman-$podman_user
# The system empties /tmp when it starts, as Podman expects of this folder.
podman_runtime=/tmp/appkiln-podman-$podman_user

# Runs a command as the user of rootless Podman, in its home folder.
as_podman_user() {
  set -- env -u XDG_CONFIG_HOME -u XDG_DATA_HOME -u XDG_CACHE_HOME --chdir "$podman_home" \
    HOME="$podman_home" USER="$podman_user" XDG_RUNTIME_DIR="$podman_runtime" "$@"

  if [ "$(id -u)" = 0 ]; then
    setpriv --reuid "$podman_user" --regid "$podman_user" --init-groups "$@"
  else
    "$@"
  fi
}
