-- Plain appends to foreign channels, a row for each. On PostgreSQL both tables stay empty.
-- `earlier` is the channel's pack before this one. `contents` is a JSON list of each event's type and length, and `bodies` is the events end to end.
CREATE TABLE packs (
    id INTEGER PRIMARY KEY,
    earlier BIGINT,
    first_seq BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    channel_id TEXT NOT NULL,
    at BIGINT NOT NULL,
    contents TEXT NOT NULL,
    bodies BYTEA NOT NULL
);

-- Some of each channel's packs, for a reader to start from.
CREATE TABLE pack_marks (
    channel_id TEXT NOT NULL,
    last_seq BIGINT NOT NULL,
    pack BIGINT NOT NULL,
    PRIMARY KEY (channel_id, last_seq)
);

ALTER TABLE channels ADD COLUMN last_pack BIGINT;
ALTER TABLE channels ADD COLUMN pack_count BIGINT NOT NULL DEFAULT 0;
