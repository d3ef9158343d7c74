-- The update to the built-in price list, if an administrator has made one. There is at most one row, whose id is 1.
-- `models` is a JSON object of the entries that differ from the list that was built in at the time.
CREATE TABLE price_list (
    id BIGINT PRIMARY KEY,
    updated_at BIGINT NOT NULL,
    as_of BIGINT NOT NULL,
    models TEXT NOT NULL
);
