set -u
"$APPKILN" serve --listen 127.0.0.1:7700 2>server.log &
until grep -qs listening server.log; do sleep 0.1; done
curl --silent --noproxy "*" --output openapi.json http://127.0.0.1:7700/api/v1/openapi.json
failed=0

# Takes a pattern of operations, the `id` to give them (or none), a header, and further arguments.
try() {
  pattern=$1 id=$2 header=$3
  shift 3
  { [ -z "$id" ] || echo "parameters = { 'path.id' = '$id', 'path.collection' = 'tasks' }"; cat schemathesis.toml; } >one.toml
  "$SCHEMATHESIS" --config-file one.toml run openapi.json --url http://127.0.0.1:7700 \
    --include-name-regex "$pattern" -H "$header" -H 'Accept: application/json' --no-color \
    --seed "${SCHEMATHESIS_SEED:-7700}" --max-examples "${SCHEMATHESIS_EXAMPLES:-5}" "$@" || failed=1
}
member="Authorization: Bearer $TOKEN"
once=--phases=coverage,fuzzing
# Chains of requests depend on timing, so only the longer search makes them.
phases=$once${SCHEMATHESIS_EXAMPLES:+,stateful}

# On an app's origin, what is no collection's name is the address of one of the app's own pages.
try ' /_(data/|auth)' "$DOCUMENT" "Host: $APP" $once
try '^POST /rt/' channel "Authorization: Bearer $PUBLISH" $once
try '^GET /rt/' "$RUN" "Authorization: Bearer $SUBSCRIBE" $once
# To the meter, a known path with another method is an unknown route: docs/meter.md promises 404.
try ' /llm/' channel "Authorization: Bearer $LLM" $once --exclude-checks unsupported_method
try '^GET /api/v1/runs/' "$RUN" "$member" $once
try ' /api/v1/builds/' "$BUILD" "$member" $once
try ' /api/v1/projects/.id./' "$PROJECT" "$member" $once
# One route could revoke the token, after which only refusals would be tested. So it comes last.
try '^(?!DELETE /api/v1/tokens)\w+ /(api|healthz|readyz|metrics)' '' "$member" $phases
APPKILN_URL=http://127.0.0.1:7700 APPKILN_TOKEN=$TOKEN "$APPKILN" status || failed=1
try '^DELETE /api/v1/tokens' '' "$member" $once
exit $failed
