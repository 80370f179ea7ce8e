-- No table is rewritten. Only the index on state reads one.
-- +goose Up

-- In the order in which running processes lock them.
LOCK TABLE stockade_ledger, stockade_cursors;

CREATE TABLE stockade_order_uses (
    order_no bigint NOT NULL,
    sku      text COLLATE "C" NOT NULL,
    used_sku text COLLATE "C" NOT NULL,
    quantity bigint NOT NULL,
    PRIMARY KEY (order_no, sku, used_sku)
);

CREATE TABLE stockade_records (
    sale_id bigint NOT NULL,
    shard   integer NOT NULL,
    name    bytea NOT NULL,
    value   bytea NOT NULL,
    seq     bigint NOT NULL,
    PRIMARY KEY (sale_id, shard, name)
);

CREATE TABLE stockade_digests (
    sale_id bigint NOT NULL,
    shard   integer NOT NULL,
    seq     bigint NOT NULL,
    size    integer NOT NULL,
    digests bytea NOT NULL,
    PRIMARY KEY (sale_id, shard, seq)
);

CREATE TABLE stockade_homes (
    prefix_hash text COLLATE "C" NOT NULL,
    key_prefix  text NOT NULL,
    home_id     text NOT NULL,
    address     text NOT NULL,
    beats       bigint NOT NULL,
    beat_ms     bigint NOT NULL,
    PRIMARY KEY (prefix_hash)
);

CREATE TABLE stockade_feed (
    run_no    bigint NOT NULL,
    token     bigint NOT NULL,
    sale_id   bigint NOT NULL,
    shard     integer NOT NULL,
    after_seq bigint NOT NULL,
    last_seq  bigint NOT NULL,
    PRIMARY KEY (run_no),
    UNIQUE (sale_id, shard, last_seq)
);

CREATE TABLE stockade_feed_prunes (
    prune_no bigint NOT NULL,
    run_no   bigint NOT NULL,
    seq      bigint NOT NULL,
    PRIMARY KEY (prune_no)
);

CREATE TABLE stockade_hooks (
    hook  text COLLATE "C" NOT NULL,
    sends boolean NOT NULL DEFAULT FALSE,
    PRIMARY KEY (hook)
);

CREATE TABLE stockade_hook_cursors (
    hook           text COLLATE "C" NOT NULL,
    sale_id        bigint NOT NULL,
    shard          integer NOT NULL,
    seq            bigint NOT NULL,
    events         bigint NOT NULL,
    failure        text,
    failed_event   text,
    lease_until_ms bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (hook, sale_id, shard)
);

CREATE TABLE stockade_hook_skips (
    sale_id    bigint NOT NULL,
    shard      integer NOT NULL,
    hook       text COLLATE "C" NOT NULL,
    event_id   text COLLATE "C" NOT NULL,
    skipped_at timestamptz NOT NULL,
    PRIMARY KEY (sale_id, shard, hook, event_id)
);

INSERT INTO stockade_hooks (hook) SELECT 'default' FROM stockade_ledger WHERE has_hook <> 0;
INSERT INTO stockade_hook_cursors (hook, sale_id, shard, seq, events)
SELECT hook, sale_id, shard, hooked_seq, 0 FROM stockade_hooks CROSS JOIN stockade_cursors;

-- A running process of the first release reads hooked_seq before it commits, fences
-- or rebuilds, and shards before it creates or deletes a sale. Now it cannot.
ALTER TABLE stockade_ledger RENAME shards TO numbered_shards;
ALTER TABLE stockade_ledger DROP has_hook;
ALTER TABLE stockade_cursors
    DROP hooked_seq,
    ADD format         integer NOT NULL DEFAULT 1,
    ADD upgraded_ms    bigint NOT NULL DEFAULT 0,
    ADD retired_seq    bigint NOT NULL DEFAULT 0,
    ADD retired_orders bigint NOT NULL DEFAULT 0,
    ADD pruned_seq     bigint NOT NULL DEFAULT 0;

ALTER TABLE stockade_entries
    ADD format  integer NOT NULL DEFAULT 1,
    ADD time_ms bigint NOT NULL DEFAULT 0,
    ADD data    bytea;

ALTER TABLE stockade_orders
    ADD meta         text,
    ADD payment_id   text COLLATE "C",
    ADD later_seqs   text,
    ADD private_data bytea;

ALTER TABLE stockade_items
    ADD short    bigint NOT NULL DEFAULT 0,
    ADD listed   boolean NOT NULL DEFAULT TRUE,
    ADD settings bytea;

-- The sum keeps the planner from taking the primary key for this index's queries.
CREATE INDEX stockade_orders_state ON stockade_orders (state, (order_no + 0)) WHERE state <> 'sold';

-- Compressing would take a large share of each commit's time, and so would moving a short entry out of its row.
ALTER TABLE stockade_entries ALTER data SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
ALTER TABLE stockade_digests ALTER digests SET STORAGE EXTERNAL;

-- An update that finds room in its row's page touches no index.
ALTER TABLE stockade_cursors SET (fillfactor = 30);
ALTER TABLE stockade_hook_cursors SET (fillfactor = 30);
ALTER TABLE stockade_items SET (fillfactor = 70);
ALTER TABLE stockade_balances SET (fillfactor = 80);
