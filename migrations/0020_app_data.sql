-- The renames that each of a project's data sets has seen, as JSON.
ALTER TABLE projects ADD COLUMN preview_renames TEXT NOT NULL DEFAULT '{}';
ALTER TABLE projects ADD COLUMN site_renames TEXT NOT NULL DEFAULT '{}';

-- `words` is what a search looks at. It is null until the document is in today's index, which the store sees to when it
-- opens. `files` is JSON that describes the document's files, and `import_id` is the change that imported it.
ALTER TABLE documents ADD COLUMN words TEXT;
ALTER TABLE documents ADD COLUMN files TEXT;
ALTER TABLE documents ADD COLUMN import_id TEXT;
CREATE INDEX documents_to_index ON documents (id) WHERE words IS NULL;

-- A row with `shelved_at` is a shelf, whose `id` is a change's. Its documents are out of sight: they were emptied, or are
-- being imported.
ALTER TABLE collections ADD COLUMN shelved_at BIGINT;

-- The imports and emptyings that can be undone.
CREATE TABLE data_changes (
    id TEXT PRIMARY KEY,
    channel_id TEXT NOT NULL REFERENCES channels (id) ON DELETE CASCADE,
    collection TEXT NOT NULL,
    kind TEXT NOT NULL,
    documents BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX data_changes_by_channel ON data_changes (channel_id, id);

-- The collections that a seed has filled, and never fills again.
CREATE TABLE seeded_collections (
    channel_id TEXT NOT NULL REFERENCES channels (id) ON DELETE CASCADE,
    collection TEXT NOT NULL,
    PRIMARY KEY (channel_id, collection)
);

-- `chunks` lists the digests of the file's pieces, as JSON. `state` is `uploading`, `uploaded`, `attached` or
-- `released`. A released file is deleted, but its bytes may not be collected yet. `changed_at` is when it was uploaded or
-- released.
CREATE TABLE data_files (
    channel_id TEXT NOT NULL REFERENCES channels (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    uploader_id TEXT,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size BIGINT NOT NULL,
    chunks TEXT NOT NULL,
    state TEXT NOT NULL,
    changed_at BIGINT NOT NULL,
    PRIMARY KEY (channel_id, id)
);

CREATE TABLE document_files (
    document_id TEXT NOT NULL REFERENCES documents (id) ON DELETE CASCADE,
    channel_id TEXT NOT NULL,
    file_id TEXT NOT NULL,
    PRIMARY KEY (document_id, file_id),
    FOREIGN KEY (channel_id, file_id) REFERENCES data_files (channel_id, id)
);
CREATE INDEX document_files_by_file ON document_files (channel_id, file_id);
