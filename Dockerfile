# The image of the server. docs/containers.md has the options to run it with.
#
#   docker build --tag appkiln .
#   podman build --format docker --tag appkiln .    # Podman's own format drops the health check

# Debian 13 or later, or an image that is built on it. A base that has Node.js keeps its own.
ARG BASE=docker.io/library/debian:trixie-slim
# Rust on Debian 13 or later. Its C library must be no newer than the base's.
ARG RUST_BASE=docker.io/library/rust:1.95-slim-trixie

FROM ${RUST_BASE} AS build

# build.rs compiles the web app with Node.js.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates gcc libc6-dev \
    && { command -v node || apt-get install -y --no-install-recommends nodejs npm; } \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /source
COPY . .

# `quick` compiles several times as fast, and makes a larger and slower server.
ARG PROFILE=release
# Cargo goes by the files' times, which may be older than what the cache holds. Touching build.rs
# makes it compile our own crate again.
RUN --mount=type=cache,id=appkiln-build,target=/cache,sharing=locked \
    touch build.rs \
    && CARGO_HOME=/cache/cargo cargo build --locked --profile "${PROFILE}" --target-dir /cache/target \
    && strip -o /appkiln "/cache/target/${PROFILE}/appkiln"

FROM ${BASE}

# Sandboxes see this image's /usr, so curl, procps and ripgrep are also there for outside agents.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates chromium-headless-shell curl fonts-liberation git procps ripgrep \
        tini util-linux \
    && { command -v node || apt-get install -y --no-install-recommends nodejs npm; } \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*

RUN groupadd --gid 7700 appkiln \
    && useradd --uid 7700 --gid 7700 --no-create-home --home-dir /var/lib/appkiln appkiln \
    && install -d -m 700 -o appkiln -g appkiln /var/lib/appkiln

COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/appkiln/
COPY --from=build /appkiln /usr/local/bin/appkiln

# XDG_CONFIG_HOME puts the settings at /var/lib/appkiln/config.toml. Unlike a file that is named in
# APPKILN_CONFIG, that one need not exist.
ENV APPKILN_DATA_DIR=/var/lib/appkiln/data \
    APPKILN_CACHE_DIR=/var/lib/appkiln/cache \
    XDG_CONFIG_HOME=/var/lib \
    APPKILN_LISTEN=0.0.0.0:7700

USER 7700:7700
WORKDIR /var/lib/appkiln
VOLUME /var/lib/appkiln
EXPOSE 7700

# The check follows APPKILN_LISTEN. On Linux, a connection to 0.0.0.0 reaches this container.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD curl --fail --silent --show-error --noproxy '*' "http://${APPKILN_LISTEN}/readyz" || exit 1

# tini passes SIGTERM on to the server, and reaps the processes that a sandbox leaves behind.
ENTRYPOINT ["tini", "--", "appkiln"]
CMD ["serve"]
