ALTER TABLE users ADD COLUMN password_hash TEXT;

-- `hash` is the SHA-256 of the cookie's value.
CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_user ON sessions (user_id);

-- Things that happen once in a server's life. The key keeps two nodes from both doing one.
CREATE TABLE milestones (
    name TEXT PRIMARY KEY,
    at BIGINT NOT NULL
);

-- The digest of a picture of the build's front page.
ALTER TABLE builds ADD COLUMN thumbnail TEXT;

-- Without it, deleting a project's runs would scan every version for each.
CREATE INDEX versions_by_run ON versions (run_id);
