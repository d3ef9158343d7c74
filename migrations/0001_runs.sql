-- One text for SQLite and PostgreSQL. Times (Unix milliseconds) and flags are BIGINT; text that a
-- user or a model wrote is BYTEA or JSON, since PostgreSQL's TEXT cannot hold a NUL.

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    admin BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE api_tokens (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE models (
    id TEXT PRIMARY KEY,
    settings TEXT NOT NULL,
    sealed_key TEXT,
    saved_at BIGINT NOT NULL
);

-- `tree` and `draft` are digests of manifests: the head's (the template's before version 1), and the kept draft's.
CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    owner_id TEXT NOT NULL REFERENCES users (id),
    name TEXT NOT NULL,
    template TEXT NOT NULL,
    preview_name TEXT NOT NULL UNIQUE,
    version BIGINT,
    tree TEXT NOT NULL,
    draft TEXT,
    preview_build_id TEXT,
    idempotency_key TEXT,
    request_hash TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX projects_by_owner ON projects (owner_id, id);
CREATE UNIQUE INDEX projects_by_key ON projects (owner_id, idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE channels (
    id TEXT PRIMARY KEY,
    head BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    closed BIGINT NOT NULL,
    expires_at BIGINT
);

-- In SQLite this is a rowid table with an index, which appends faster to many channels than WITHOUT ROWID.
CREATE TABLE events (
    channel_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    at BIGINT NOT NULL,
    type TEXT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (channel_id, seq)
);

-- `summary` is the fold of the run's events; `status` repeats one field of it for queries.
CREATE TABLE runs (
    id TEXT PRIMARY KEY REFERENCES channels (id),
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    user_id TEXT NOT NULL REFERENCES users (id),
    project_id TEXT REFERENCES projects (id),
    input TEXT NOT NULL,
    status TEXT NOT NULL,
    summary TEXT NOT NULL,
    idempotency_key TEXT,
    request_hash TEXT,
    created_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX runs_by_user ON runs (user_id, id);
CREATE INDEX runs_by_project ON runs (project_id, id);
CREATE INDEX active_runs_by_user ON runs (user_id, kind) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX one_active_run_per_project ON runs (project_id) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX runs_by_key ON runs (user_id, idempotency_key) WHERE idempotency_key IS NOT NULL;

-- A row lives from admission to the end of its run. A `lease_until` of 0 means that no worker has it.
CREATE TABLE jobs (
    run_id TEXT PRIMARY KEY REFERENCES runs (id),
    worker_id TEXT,
    lease_until BIGINT NOT NULL,
    lost_leases BIGINT NOT NULL
);

CREATE TABLE turns (
    run_id TEXT NOT NULL REFERENCES runs (id),
    position BIGINT NOT NULL,
    body BYTEA NOT NULL,
    draft TEXT NOT NULL,
    PRIMARY KEY (run_id, position)
);

-- One row for each model call, written before it starts. Until it is settled, `usage` is an estimate.
CREATE TABLE calls (
    id TEXT PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs (id),
    step TEXT NOT NULL,
    usage TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    settled_at BIGINT
);
CREATE INDEX calls_by_run ON calls (run_id);

CREATE TABLE versions (
    project_id TEXT NOT NULL REFERENCES projects (id),
    number BIGINT NOT NULL,
    tree TEXT NOT NULL,
    run_id TEXT NOT NULL REFERENCES runs (id),
    created_at BIGINT NOT NULL,
    PRIMARY KEY (project_id, number)
);

-- `output` is the digest of a manifest; `report` is the JSON list of the checks' findings.
CREATE TABLE builds (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL,
    version BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    output TEXT NOT NULL,
    report TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    FOREIGN KEY (project_id, version) REFERENCES versions (project_id, number)
);
CREATE INDEX builds_by_project ON builds (project_id, id);
