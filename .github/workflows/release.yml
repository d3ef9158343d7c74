# Publishes a release when a tag such as v1.2.3 is pushed. See docs/containers.md.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  prepare:
    name: Check the tag
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      version: ${{ steps.names.outputs.version }}
      image: ${{ steps.names.outputs.image }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: names
        name: Compare it with Cargo.toml, and name the image
        run: |
          version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has the version $version."
            exit 1
          fi
          echo "version=$version" >>"$GITHUB_OUTPUT"
          # An image's name must be in lower case.
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  binaries:
    name: Binaries for ${{ matrix.arch }}
    needs: prepare
    strategy:
      matrix:
        include: &platforms
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    # Debian 12 has the oldest C library that we support.
    container: rust:1.95-bookworm
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      # This is `make dist` without its set-up, which wants a sandbox that cannot start in this container.
      - run: sh scripts/dist.sh
      - uses: actions/upload-artifact@v5
        with:
          name: binaries-${{ matrix.arch }}
          path: target/dist/*.tar.gz
          if-no-files-found: error

  images:
    name: Images for ${{ matrix.arch }}
    needs: prepare
    strategy:
      matrix:
        include: *platforms
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.prepare.outputs.image }}
      TAG: ${{ needs.prepare.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the images of the server and the sandbox
        run: |
          labels=(
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
            --label "org.opencontainers.image.revision=$GITHUB_SHA"
          )
          docker build "${labels[@]}" --tag "$IMAGE:$TAG" .
          docker build "${labels[@]}" --tag "$IMAGE-sandbox:$TAG" packaging/sandbox
      - name: Build the example in the server's image, with the documented options
        run: |
          sudo apparmor_parser -r packaging/containers/appkiln-container.apparmor
          docker run --rm --read-only --tmpfs /tmp --cap-drop ALL \
            --security-opt no-new-privileges \
            --security-opt seccomp=packaging/containers/seccomp.json \
            --security-opt apparmor=appkiln-container \
            --security-opt systempaths=unconfined \
            "$IMAGE:$TAG" build --replay example --json | jq --exit-status .run.report.visited
      - name: Push both
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$IMAGE:$TAG"
          docker push "$IMAGE-sandbox:$TAG"

  publish:
    name: Publish
    needs: [prepare, binaries, images]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      IMAGE: ${{ needs.prepare.outputs.image }}
      VERSION: ${{ needs.prepare.outputs.version }}
      PRERELEASE: ${{ contains(needs.prepare.outputs.version, '-') }}
    steps:
      - uses: actions/download-artifact@v6
        with:
          pattern: binaries-*
          merge-multiple: true
      - name: Join each image's two architectures under one tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for image in "$IMAGE" "$IMAGE-sandbox"; do
            tags=(--tag "$image:$VERSION")
            [ "$PRERELEASE" = true ] || tags+=(--tag "$image:latest")
            docker buildx imagetools create "${tags[@]}" "$image:$VERSION-amd64" "$image:$VERSION-arm64"
          done
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" ./*.tar.gz SHA256SUMS \
            --repo "$GITHUB_REPOSITORY" --verify-tag --prerelease="$PRERELEASE" --title "appkiln $VERSION" \
            --notes "The images are \`$IMAGE:$VERSION\` and \`$IMAGE-sandbox:$VERSION\`. CHANGELOG.md lists the changes."
