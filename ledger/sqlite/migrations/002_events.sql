-- This runs inside the transaction that locks the file. Only the index on state reads a large table.
-- +goose NO TRANSACTION
-- +goose Up

CREATE TABLE stockade_order_uses (
    order_no INTEGER NOT NULL,
    sku      TEXT NOT NULL,
    used_sku TEXT NOT NULL,
    quantity INTEGER NOT NULL,
    PRIMARY KEY (order_no, sku, used_sku)
) WITHOUT ROWID;

CREATE TABLE stockade_records (
    sale_id INTEGER NOT NULL,
    shard   INTEGER NOT NULL,
    name    BLOB NOT NULL,
    value   BLOB NOT NULL,
    seq     INTEGER NOT NULL,
    PRIMARY KEY (sale_id, shard, name)
);

CREATE TABLE stockade_digests (
    sale_id INTEGER NOT NULL,
    shard   INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    size    INTEGER NOT NULL,
    digests BLOB NOT NULL,
    PRIMARY KEY (sale_id, shard, seq)
);

CREATE TABLE stockade_homes (
    prefix_hash TEXT NOT NULL,
    key_prefix  TEXT NOT NULL,
    home_id     TEXT NOT NULL,
    address     TEXT NOT NULL,
    beats       INTEGER NOT NULL,
    beat_ms     INTEGER NOT NULL,
    PRIMARY KEY (prefix_hash)
) WITHOUT ROWID;

CREATE TABLE stockade_feed (
    run_no    INTEGER NOT NULL,
    token     INTEGER NOT NULL,
    sale_id   INTEGER NOT NULL,
    shard     INTEGER NOT NULL,
    after_seq INTEGER NOT NULL,
    last_seq  INTEGER NOT NULL,
    PRIMARY KEY (run_no),
    UNIQUE (sale_id, shard, last_seq)
);

CREATE TABLE stockade_feed_prunes (
    prune_no INTEGER NOT NULL,
    run_no   INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    PRIMARY KEY (prune_no)
);

CREATE TABLE stockade_hooks (
    hook  TEXT NOT NULL,
    sends INTEGER NOT NULL DEFAULT FALSE,
    PRIMARY KEY (hook)
) WITHOUT ROWID;

CREATE TABLE stockade_hook_cursors (
    hook           TEXT NOT NULL,
    sale_id        INTEGER NOT NULL,
    shard          INTEGER NOT NULL,
    seq            INTEGER NOT NULL,
    events         INTEGER NOT NULL,
    failure        TEXT,
    failed_event   TEXT,
    lease_until_ms INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (hook, sale_id, shard)
) WITHOUT ROWID;

CREATE TABLE stockade_hook_skips (
    sale_id    INTEGER NOT NULL,
    shard      INTEGER NOT NULL,
    hook       TEXT NOT NULL,
    event_id   TEXT NOT NULL,
    skipped_at TEXT NOT NULL,
    PRIMARY KEY (sale_id, shard, hook, event_id)
) WITHOUT ROWID;

INSERT INTO stockade_hooks (hook) SELECT 'default' FROM stockade_ledger WHERE has_hook <> 0;
INSERT INTO stockade_hook_cursors (hook, sale_id, shard, seq, events)
SELECT hook, sale_id, shard, hooked_seq, 0 FROM stockade_hooks CROSS JOIN stockade_cursors;

-- A running process of the first release reads hooked_seq before it commits, fences
-- or rebuilds, and shards before it creates or deletes a sale. Now it cannot.
ALTER TABLE stockade_ledger RENAME shards TO numbered_shards;
ALTER TABLE stockade_ledger DROP has_hook;
ALTER TABLE stockade_cursors DROP hooked_seq;

ALTER TABLE stockade_cursors ADD format INTEGER NOT NULL DEFAULT 1;
ALTER TABLE stockade_cursors ADD upgraded_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE stockade_cursors ADD retired_seq INTEGER NOT NULL DEFAULT 0;
ALTER TABLE stockade_cursors ADD retired_orders INTEGER NOT NULL DEFAULT 0;
ALTER TABLE stockade_cursors ADD pruned_seq INTEGER NOT NULL DEFAULT 0;

ALTER TABLE stockade_entries ADD format INTEGER NOT NULL DEFAULT 1;
ALTER TABLE stockade_entries ADD time_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE stockade_entries ADD data BLOB;

ALTER TABLE stockade_orders ADD meta TEXT;
ALTER TABLE stockade_orders ADD payment_id TEXT;
ALTER TABLE stockade_orders ADD later_seqs TEXT;
ALTER TABLE stockade_orders ADD private_data BLOB;

ALTER TABLE stockade_items ADD short INTEGER NOT NULL DEFAULT 0;
ALTER TABLE stockade_items ADD listed INTEGER NOT NULL DEFAULT 1;
ALTER TABLE stockade_items ADD settings BLOB;

-- The sum keeps the planner from taking the primary key for this index's queries.
CREATE INDEX stockade_orders_state ON stockade_orders (state, order_no + 0) WHERE state <> 'sold';
