-- Of a run of kind `mirror`: its latest batch or heartbeat.
ALTER TABLE runs ADD COLUMN heard_at BIGINT;
CREATE INDEX active_mirrors ON runs (heard_at) WHERE ended_at IS NULL AND heard_at IS NOT NULL;

-- The steps that a run's summary has no room for. `id` is the digest of the step's own.
CREATE TABLE omitted_steps (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    open BIGINT NOT NULL,
    step TEXT NOT NULL,
    PRIMARY KEY (run_id, id)
);
