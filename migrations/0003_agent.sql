-- Set while the project's first message may still choose its template, or its name.
ALTER TABLE projects ADD COLUMN template_open BIGINT NOT NULL DEFAULT 0;
ALTER TABLE projects ADD COLUMN name_open BIGINT NOT NULL DEFAULT 0;

-- A JSON list of the files and folders that the agent may not change.
ALTER TABLE projects ADD COLUMN locked TEXT NOT NULL DEFAULT '[]';
