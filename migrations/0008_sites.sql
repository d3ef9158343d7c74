-- A site's name is claimed before its first build, and kept while it is unpublished. No preview has the same name.
ALTER TABLE projects ADD COLUMN site_name TEXT;
ALTER TABLE projects ADD COLUMN site_build_id TEXT;
CREATE UNIQUE INDEX projects_by_site ON projects (site_name) WHERE site_name IS NOT NULL;

-- A JSON object of build-time variables.
ALTER TABLE projects ADD COLUMN variables TEXT NOT NULL DEFAULT '{}';

-- A pull can change the toolchain, so each version knows its own.
ALTER TABLE versions ADD COLUMN template TEXT NOT NULL DEFAULT '';
UPDATE versions SET template = (SELECT template FROM projects WHERE projects.id = project_id);

-- `purpose` is now `preview`, `site` or `export`. `base` is the path that it was built for, empty for the root.
-- `shown_at` is when visitors last began to get it, which a rollback moves. `follows` is the build whose place it took.
ALTER TABLE builds ADD COLUMN base TEXT NOT NULL DEFAULT '';
ALTER TABLE builds ADD COLUMN shown_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE builds ADD COLUMN follows TEXT;
UPDATE builds SET shown_at = created_at;
CREATE INDEX builds_by_showing ON builds (project_id, purpose, shown_at);

-- Several projects may ask for a domain. The last to prove it has it.
CREATE TABLE domains (
    project_id TEXT NOT NULL REFERENCES projects (id),
    name TEXT NOT NULL,
    token TEXT NOT NULL,
    verified_at BIGINT,
    PRIMARY KEY (project_id, name)
);
CREATE UNIQUE INDEX verified_domains ON domains (name) WHERE verified_at IS NOT NULL;

CREATE TABLE remotes (
    project_id TEXT PRIMARY KEY REFERENCES projects (id),
    url TEXT NOT NULL,
    branch TEXT NOT NULL
);

-- `commit_id` is a branch's commit at the last push or pull, and `tree` the manifest of its files.
CREATE TABLE syncs (
    project_id TEXT NOT NULL REFERENCES remotes (project_id) ON DELETE CASCADE,
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    tree TEXT NOT NULL,
    synced_at BIGINT NOT NULL,
    PRIMARY KEY (project_id, branch)
);

CREATE TABLE git_credentials (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    origin TEXT NOT NULL,
    username TEXT NOT NULL,
    sealed_key TEXT NOT NULL,
    saved_at BIGINT NOT NULL,
    UNIQUE (user_id, origin)
);
