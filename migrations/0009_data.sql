-- `members` or `public`. The administrator's policy can narrow them.
ALTER TABLE projects ADD COLUMN preview_audience TEXT NOT NULL DEFAULT 'public';
ALTER TABLE projects ADD COLUMN site_audience TEXT NOT NULL DEFAULT 'members';

-- A member's way into one app at one origin. `parent` is the hash of the session or API token that asked for it, and
-- which it does not outlive. While it has a `state`, it is only a ticket.
CREATE TABLE passes (
    hash TEXT PRIMARY KEY,
    parent TEXT NOT NULL,
    user_id TEXT NOT NULL REFERENCES users (id),
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    origin TEXT NOT NULL,
    state TEXT,
    expires_at BIGINT NOT NULL
);
CREATE INDEX passes_by_parent ON passes (parent, origin, expires_at);
CREATE INDEX passes_by_project ON passes (project_id);
CREATE INDEX passes_by_expiry ON passes (expires_at);

-- The preview's data and the site's each have a channel, whose row is also the lock for writing to them.
INSERT INTO channels (id, head, epoch, closed) SELECT 'data/' || id || '/preview', 0, 0, 0 FROM projects;
INSERT INTO channels (id, head, epoch, closed) SELECT 'data/' || id || '/site', 0, 0, 0 FROM projects;

-- There is a row for as long as it has documents. `id` is `<channel>/<name>`.
CREATE TABLE collections (
    id TEXT PRIMARY KEY,
    channel_id TEXT NOT NULL REFERENCES channels (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    documents BIGINT NOT NULL,
    bytes BIGINT NOT NULL
);
CREATE INDEX collections_by_channel ON collections (channel_id);

-- `body` is a JSON object, and `bytes` what it counts for against the limit.
CREATE TABLE documents (
    id TEXT PRIMARY KEY,
    collection_id TEXT NOT NULL REFERENCES collections (id) ON DELETE CASCADE,
    version BIGINT NOT NULL,
    creator_id TEXT REFERENCES users (id),
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    body BYTEA NOT NULL
);
CREATE INDEX documents_by_collection ON documents (collection_id, id);

-- Every field of every document that is not null. src/store/finding.rs defines `field` and `sort_key`.
CREATE TABLE document_fields (
    document_id TEXT NOT NULL REFERENCES documents (id) ON DELETE CASCADE,
    field BIGINT NOT NULL,
    sort_key BYTEA NOT NULL,
    PRIMARY KEY (document_id, field)
);
CREATE INDEX fields_in_order ON document_fields (field, sort_key, document_id);

-- Names under which a site was asked for a service worker. No other user's site ever gets one.
CREATE TABLE held_names (
    name TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id)
);
