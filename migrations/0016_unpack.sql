-- Every event is now a row of `events`. On SQLite, 0016_unpack.sqlite.sql has just moved them there.
DROP TABLE pack_marks;
DROP TABLE packs;
ALTER TABLE channels DROP COLUMN last_pack;
ALTER TABLE channels DROP COLUMN pack_count;

-- Calls are in `ledger`. This table was empty in every release.
DROP TABLE calls;
