ALTER TABLE users ADD COLUMN disabled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN github_id TEXT;
CREATE UNIQUE INDEX users_by_github ON users (github_id) WHERE github_id IS NOT NULL;

-- `scope` is `all` or `mirror`.
ALTER TABLE api_tokens ADD COLUMN name TEXT NOT NULL DEFAULT 'Command line';
ALTER TABLE api_tokens ADD COLUMN scope TEXT NOT NULL DEFAULT 'all';
CREATE INDEX api_tokens_by_user ON api_tokens (user_id, id);

-- A link that sets a password: a new user's or, with `reset`, an existing one's.
CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    email TEXT NOT NULL UNIQUE,
    admin BIGINT NOT NULL,
    reset BIGINT NOT NULL,
    made_by TEXT NOT NULL REFERENCES users (id),
    expires_at BIGINT NOT NULL
);

-- With no `settings`, the key is for the server's model of that id.
CREATE TABLE user_keys (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    model TEXT NOT NULL,
    settings TEXT,
    sealed_key TEXT NOT NULL,
    saved_at BIGINT NOT NULL,
    UNIQUE (user_id, model)
);

-- `private`, `view` or `edit`: what the other members may do.
ALTER TABLE projects ADD COLUMN visibility TEXT NOT NULL DEFAULT 'private';
ALTER TABLE runs ADD COLUMN visibility TEXT NOT NULL DEFAULT 'private';
CREATE INDEX open_projects ON projects (id) WHERE visibility <> 'private';
CREATE INDEX open_runs ON runs (id) WHERE visibility <> 'private';

-- `subject` is a project's id or a run's.
CREATE TABLE shares (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    subject TEXT NOT NULL,
    made_by TEXT NOT NULL REFERENCES users (id),
    created_at BIGINT NOT NULL
);
CREATE INDEX shares_by_subject ON shares (subject, id);

-- Jobs are taken by round, and a user's next job is in a later round than their last.
ALTER TABLE jobs ADD COLUMN round BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN last_round BIGINT NOT NULL DEFAULT 0;

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL
);

-- Written at admission, and deleted if the run does not succeed. It outlives a deleted run. `day` counts from 1970, in UTC.
CREATE TABLE quota_uses (
    run_id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    day BIGINT NOT NULL
);
CREATE INDEX quota_uses_by_user ON quota_uses (user_id, day);
