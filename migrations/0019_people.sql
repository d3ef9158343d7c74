ALTER TABLE users ADD COLUMN name TEXT;

-- Until this time, the identity provider's group makes the user an administrator, whatever `admin` says.
ALTER TABLE users ADD COLUMN provider_admin_until BIGINT NOT NULL DEFAULT 0;

-- A member's account at the identity provider. Whoever renews the refresh token first moves `refresh_at` on.
CREATE TABLE identities (
    user_id TEXT PRIMARY KEY REFERENCES users (id),
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    sealed_refresh_token TEXT,
    refresh_at BIGINT NOT NULL,
    UNIQUE (issuer, subject)
);

-- `method` is `password`, `sso`, `github` or `link`, and is null for a session that is older than this column.
-- Every session lasted 30 days then.
ALTER TABLE sessions ADD COLUMN id TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN created_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN method TEXT;
ALTER TABLE sessions ADD COLUMN address TEXT;
ALTER TABLE sessions ADD COLUMN user_agent TEXT;
UPDATE sessions SET id = 'ses_00000000000000' || substr(hash, 1, 10), created_at = expires_at - 2592000000;

ALTER TABLE api_tokens ADD COLUMN expires_at BIGINT;
CREATE INDEX expiring_tokens ON api_tokens (expires_at) WHERE expires_at IS NOT NULL;

-- Who started a run that has since been handed to another member.
ALTER TABLE runs ADD COLUMN started_by TEXT;

-- `source` is `local` or `provider`. The two kinds share their names, so that `group:NAME` means one group.
CREATE TABLE member_groups (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- Only a membership that the identity provider vouched for has an `expires_at`.
CREATE TABLE group_members (
    group_id TEXT NOT NULL REFERENCES member_groups (id) ON DELETE CASCADE,
    user_id TEXT NOT NULL REFERENCES users (id),
    expires_at BIGINT,
    PRIMARY KEY (group_id, user_id)
);
CREATE INDEX groups_by_member ON group_members (user_id);
CREATE INDEX expiring_memberships ON group_members (expires_at) WHERE expires_at IS NOT NULL;

-- `grantee` is a user's id or a group's, and `access` is `view` or `edit`.
CREATE TABLE collaborators (
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    grantee TEXT NOT NULL,
    access TEXT NOT NULL,
    PRIMARY KEY (project_id, grantee)
);
CREATE INDEX collaborators_by_grantee ON collaborators (grantee);

-- The people whom a project's app is for. `grantee` is an email address or a group's id, and `roles` is a JSON list.
CREATE TABLE app_people (
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    grantee TEXT NOT NULL,
    roles TEXT NOT NULL,
    PRIMARY KEY (project_id, grantee)
);
CREATE INDEX app_people_by_grantee ON app_people (grantee);

-- Whether strangers may register as guests.
ALTER TABLE projects ADD COLUMN sign_up BIGINT NOT NULL DEFAULT 0;

-- Guests are apart from `users`, so that no query for members can find one. `verified` is set once they have used a link.
CREATE TABLE guests (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    email TEXT NOT NULL,
    name TEXT,
    password_hash TEXT NOT NULL,
    verified BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (project_id, email)
);

CREATE TABLE guest_sessions (
    hash TEXT PRIMARY KEY,
    guest_id TEXT NOT NULL REFERENCES guests (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);
CREATE INDEX guest_sessions_by_guest ON guest_sessions (guest_id);

-- A link that sets a guest's password. `made_by` is the owner's id, or empty if a visitor asked for the link by mail.
CREATE TABLE guest_links (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    email TEXT NOT NULL,
    name TEXT,
    made_by TEXT NOT NULL,
    made_with TEXT REFERENCES api_tokens (hash) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL,
    UNIQUE (project_id, email, made_by)
);

-- The creator of a document that a guest made. It outlives the guest.
ALTER TABLE documents ADD COLUMN guest_id TEXT;
CREATE INDEX documents_of_guests ON documents (collection_id) WHERE guest_id IS NOT NULL;

-- A pass belongs to whoever has its parent, which may now be a guest's session.
CREATE TABLE app_passes (
    hash TEXT PRIMARY KEY,
    parent TEXT NOT NULL,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    origin TEXT NOT NULL,
    state TEXT,
    expires_at BIGINT NOT NULL
);
INSERT INTO app_passes SELECT hash, parent, project_id, origin, state, expires_at FROM passes;
DROP TABLE passes;
ALTER TABLE app_passes RENAME TO passes;
CREATE INDEX passes_by_parent ON passes (parent, origin, expires_at);
CREATE INDEX passes_by_project ON passes (project_id);
CREATE INDEX passes_by_expiry ON passes (expires_at);

-- `due_at` is the next attempt or, during one, the end of its lease. It is null once there will be no other.
-- The body may hold a secret link, so it is sealed, and removed with the last attempt.
CREATE TABLE mail (
    id TEXT PRIMARY KEY,
    recipient TEXT NOT NULL,
    subject TEXT NOT NULL,
    sealed_body TEXT,
    attempts BIGINT NOT NULL,
    due_at BIGINT,
    fault TEXT,
    expires_at BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX mail_due ON mail (due_at) WHERE due_at IS NOT NULL;

-- Only ever added to, and it refers to nothing, so that it outlives what it describes. `details` is a JSON object.
-- An entry's time is in its id, so that one index serves paging, the filters by time and retention.
CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    actor TEXT,
    token_id TEXT,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    subject_name TEXT,
    details TEXT NOT NULL
);
