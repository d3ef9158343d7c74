-- Events of foreign channels that are yet to be moved to `events`. It has no index, and on PostgreSQL it stays empty.
CREATE TABLE unsorted_events (
    channel_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    at BIGINT NOT NULL,
    type TEXT NOT NULL,
    body BYTEA NOT NULL
);
