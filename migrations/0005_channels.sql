-- A channel with an `expires_at` is foreign: it belongs to no run. `finished` says that it has had a terminal status.
ALTER TABLE channels ADD COLUMN finished BIGINT NOT NULL DEFAULT 0;
CREATE INDEX foreign_channels ON channels (expires_at) WHERE expires_at IS NOT NULL;

-- Of the events that came with a publish token.
ALTER TABLE channels ADD COLUMN published_bytes BIGINT NOT NULL DEFAULT 0;

-- A row for each numbered batch, and not only the highest number, so that one which is overtaken is still stored.
CREATE TABLE batches (
    channel_id TEXT NOT NULL REFERENCES channels (id) ON DELETE CASCADE,
    producer TEXT NOT NULL,
    number BIGINT NOT NULL,
    PRIMARY KEY (channel_id, producer, number)
);
