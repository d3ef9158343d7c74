# What scripts/setup.sh had to install outside the system's packages comes first.
export PATH := $(shell sh scripts/setup.sh path):$(PATH)

NODE_MODULES = node_modules/.package-lock.json

WITH_PODMAN = sh scripts/containers/run.sh
AS_PODMAN_USER = --config 'target."cfg(unix)".runner = ["sh", "$(CURDIR)/scripts/containers/as-user.sh"]'
CONTAINER_TESTS = --profile containers --run-ignored all $(ARGS)

.PHONY: run test test-cluster test-containers test-image bench bench-engines check-install dist lint lint-rust lint-web setup install

run: setup
	cargo build --profile quick --locked
	cargo run --profile quick --locked --quiet -- serve --example $(ARGS)

test:
	@sh scripts/setup.sh test
	@$(MAKE) --silent $(NODE_MODULES)
	npm run test:unit
	cargo nextest run --locked
	npm test

# Several nodes on PostgreSQL, Redis and S3; then, on PostgreSQL, the end-to-end tests that the database can change.
test-cluster:
	@sh scripts/setup.sh cluster
	cargo nextest run --locked --profile cluster --run-ignored only
	APPKILN_TEST_POSTGRES=1 cargo nextest run --locked --profile postgres

# The sandbox on rootless Podman, through its own client and through Docker's; and the linters of the compose files
# and the release workflow.
test-containers:
	@sh scripts/containers/setup.sh
	APPKILN_SANDBOX__ENGINE=podman $(WITH_PODMAN) cargo nextest run --locked $(AS_PODMAN_USER) $(CONTAINER_TESTS)
	APPKILN_SANDBOX__ENGINE=docker $(WITH_PODMAN) cargo nextest run --locked $(CONTAINER_TESTS)
	sh scripts/containers/lint.sh

# Builds the server's image, which compiles everything again, and runs the example in it.
test-image:
	@sh scripts/containers/setup.sh
	sh scripts/containers/test-image.sh

# `make bench ARGS="builds appends"` runs only those parts.
bench:
	@sh scripts/setup.sh bench
	cargo bench --locked --bench figures -- $(ARGS)

# The same edits on bubblewrap, and on rootless Podman through each client.
bench-engines:
	@sh scripts/containers/setup.sh
	$(WITH_PODMAN) cargo bench --locked $(AS_PODMAN_USER) --bench figures -- engines

# `make check-install ARGS=--debug` is much quicker.
check-install:
	@sh scripts/setup.sh test
	sh scripts/check-install.sh $(ARGS)

dist:
	@[ "$$(uname -s)" != Linux ] || sh scripts/setup.sh run
	sh scripts/dist.sh

lint: lint-rust lint-web

lint-rust: setup
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings
	cargo clippy --locked --no-default-features -- --deny warnings

lint-web: setup
	@$(MAKE) --silent $(NODE_MODULES)
	npm run lint

$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

setup:
	@sh scripts/setup.sh run

install: setup
	cargo install --locked --path .
