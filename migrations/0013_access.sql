-- A preview is for whoever may see its project, until its owner opens it.
UPDATE projects SET preview_audience = 'project';

-- It rises whenever someone loses their right to see the project. In path mode, the preview's address depends on it.
ALTER TABLE projects ADD COLUMN address_epoch BIGINT NOT NULL DEFAULT 0;

-- The rules in force for the site's data, as JSON. While it is null, they are those of the version that was shown last.
ALTER TABLE projects ADD COLUMN site_rules TEXT;

-- Every name that a site has had stays reserved for its owner.
INSERT INTO held_names (name, user_id) SELECT site_name, owner_id FROM projects WHERE site_name IS NOT NULL ON CONFLICT DO NOTHING;

-- `made_with` is the hash of the API token that made the row. Revoking the token deletes the row.
ALTER TABLE api_tokens ADD COLUMN made_with TEXT REFERENCES api_tokens (hash) ON DELETE CASCADE;
ALTER TABLE shares ADD COLUMN made_with TEXT REFERENCES api_tokens (hash) ON DELETE CASCADE;
ALTER TABLE invitations ADD COLUMN made_with TEXT REFERENCES api_tokens (hash) ON DELETE CASCADE;

-- The same for a run, which is cancelled and not deleted.
ALTER TABLE runs ADD COLUMN made_with TEXT;

-- What the run's log, turns and images count for against the storage quota. It is null until the run has ended and been measured.
ALTER TABLE runs ADD COLUMN stored_bytes BIGINT;
CREATE INDEX measured_runs ON runs (user_id, stored_bytes) WHERE project_id IS NULL;
CREATE INDEX unmeasured_runs ON runs (user_id) WHERE stored_bytes IS NULL;
UPDATE projects SET measured = 0;

-- A deleted run keeps an emptied row, since a version may name it and no token for it must open a new channel.
ALTER TABLE runs ADD COLUMN deleted BIGINT NOT NULL DEFAULT 0;
