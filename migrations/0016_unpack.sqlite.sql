-- On SQLite this runs before 0016_unpack.sql, in the same transaction. PostgreSQL never had packs.

-- Moves every packed event into `events`. A pack's `contents` lists each event's type and length,
-- so an event starts in `bodies` where the lengths before it end.
INSERT INTO events (channel_id, seq, at, type, body)
SELECT packs.channel_id, packs.first_seq + parts.position, packs.at, parts.type,
       substr(packs.bodies, parts.end_offset - parts.bytes + 1, parts.bytes)
FROM (
    SELECT packs.id AS pack_id,
           entry.key AS position,
           entry.value ->> 0 AS type,
           entry.value ->> 1 AS bytes,
           SUM(entry.value ->> 1) OVER (PARTITION BY packs.id ORDER BY entry.key) AS end_offset
    FROM packs, json_each(packs.contents) AS entry
) AS parts
JOIN packs ON packs.id = parts.pack_id;

-- Fails the migration if a pack does not match its own contents, since its events would be cut in
-- the wrong places. The constraint's name is the error message.
CREATE TEMP TABLE pack_checks (
    is_whole BIGINT CONSTRAINT "a row of the table packs is damaged" CHECK (is_whole IS 1)
);
INSERT INTO pack_checks
SELECT length(bodies) = (SELECT SUM(value ->> 1) FROM json_each(contents))
       AND last_seq - first_seq + 1 = json_array_length(contents)
FROM packs;
DROP TABLE pack_checks;
