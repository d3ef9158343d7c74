# The image that sandboxes run in when `sandbox.engine` is "docker" or "podman". See docs/sandbox.md.
#
#   docker build --tag appkiln-sandbox packaging/sandbox

# Debian 13 or later, or an image that is built on it. A base that has Node.js keeps its own.
ARG BASE=debian:trixie-slim
FROM ${BASE}

# The server starts each container with tini, and with util-linux's prlimit, setpriv and taskset.
# The other tools are those that outside agents expect.
RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get install -y --no-install-recommends \
        chromium-headless-shell curl fonts-liberation git procps ripgrep tini util-linux \
    && { command -v node || apt-get install -y --no-install-recommends nodejs npm; } \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*

# Commands look for Node.js in /opt/node/bin. The project's folder gets the mode that /app has here. It belongs to root,
# which git would distrust.
RUN ln -s "$(dirname "$(dirname "$(command -v node)")")" /opt/node \
    && install -d -m 1777 /app \
    && git config --system safe.directory /app

USER 65534:65534
