# What scripts/setup.sh had to install outside the system's packages comes first.
export PATH := $(shell sh scripts/setup.sh path):$(PATH)

NPM_CI = npm ci --ignore-scripts --no-audit --no-fund

.PHONY: run test test-cluster bench check-install dist lint setup install

run: setup
	cargo build --release --locked
	cargo run --release --locked --quiet -- serve --example $(ARGS)

test:
	@sh scripts/setup.sh test
	cargo test --locked
	$(NPM_CI)
	npm test

# Several nodes on PostgreSQL, Redis and S3; then the end-to-end tests again, with PostgreSQL in the place of SQLite.
test-cluster:
	@sh scripts/setup.sh cluster
	cargo test --locked --test it -- --ignored --test-threads 1 cluster::
	APPKILN_TEST_POSTGRES=1 cargo test --locked --test it -- --skip openapi:: --skip releases::

# `make bench ARGS="builds appends"` runs only those parts.
bench:
	@sh scripts/setup.sh bench
	cargo bench --locked --bench figures -- $(ARGS)

# `make check-install ARGS=--debug` is much quicker.
check-install:
	@sh scripts/setup.sh test
	sh scripts/check-install.sh $(ARGS)

dist:
	@[ "$$(uname -s)" != Linux ] || sh scripts/setup.sh run
	sh scripts/dist.sh

lint: setup
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings
	cargo clippy --locked --no-default-features -- --deny warnings
	$(NPM_CI)
	npm run lint

setup:
	@sh scripts/setup.sh run

install: setup
	cargo install --locked --path .
