# What scripts/setup.sh had to install outside the system's packages comes first.
export PATH := $(shell sh scripts/setup.sh path):$(PATH)

NPM_CI = npm ci --ignore-scripts --no-audit --no-fund

.PHONY: run test lint setup install

run: setup
	cargo build --release --locked
	cargo run --release --locked --quiet -- serve --example $(ARGS)

test:
	@sh scripts/setup.sh test
	cargo test --locked
	$(NPM_CI)
	npm test

lint: setup
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings
	$(NPM_CI)
	npm run lint

setup:
	@sh scripts/setup.sh run

install: setup
	cargo install --locked --path .
