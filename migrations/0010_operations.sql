-- What a worker says of itself. An orderly stop ends `alive_until` at once, and `disk_low` is set while it is under its floor.
ALTER TABLE workers ADD COLUMN host TEXT NOT NULL DEFAULT '';
ALTER TABLE workers ADD COLUMN release TEXT NOT NULL DEFAULT '';
ALTER TABLE workers ADD COLUMN concurrency BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN started_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN alive_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN disk_low BIGINT NOT NULL DEFAULT 0;

-- The worker that last claimed one of its runs, and so may have it warm.
ALTER TABLE projects ADD COLUMN worker_id TEXT;
ALTER TABLE projects ADD COLUMN claimed_at BIGINT NOT NULL DEFAULT 0;

-- What it counts for against its owner's quota, and whether that has been measured since it last changed.
ALTER TABLE projects ADD COLUMN stored_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE projects ADD COLUMN measured BIGINT NOT NULL DEFAULT 0;

-- Retention has been through its events.
ALTER TABLE runs ADD COLUMN thinned BIGINT NOT NULL DEFAULT 0;
CREATE INDEX runs_to_thin ON runs (ended_at) WHERE thinned = 0;
CREATE INDEX failed_runs ON runs (ended_at) WHERE status = 'failed';
CREATE INDEX builds_by_version ON builds (project_id, version);
