-- Migrations run inside the transaction that locks the file.
-- +goose NO TRANSACTION
-- +goose Up

CREATE TABLE stockade_ledger (
    only_row  INTEGER NOT NULL,
    ledger_id TEXT NOT NULL,
    shards    INTEGER NOT NULL,
    has_hook  INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (only_row)
);

CREATE TABLE stockade_sales (
    sale_id    INTEGER NOT NULL,
    name       TEXT NOT NULL,
    live_name  TEXT,
    key_prefix TEXT NOT NULL,
    durability TEXT NOT NULL,
    shards     INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    deleted_at TEXT,
    PRIMARY KEY (sale_id),
    CONSTRAINT stockade_sales_key UNIQUE (live_name)
);

CREATE TABLE stockade_cursors (
    sale_id        INTEGER NOT NULL,
    shard          INTEGER NOT NULL,
    epoch          INTEGER NOT NULL DEFAULT 0,
    seq            INTEGER NOT NULL DEFAULT 0,
    entry_id       TEXT NOT NULL DEFAULT '',
    hooked_seq     INTEGER NOT NULL DEFAULT 0,
    lease_until_ms INTEGER NOT NULL DEFAULT 0,
    deleted        INTEGER NOT NULL DEFAULT FALSE,
    order_base     INTEGER NOT NULL,
    orders         INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (sale_id, shard)
) WITHOUT ROWID;

CREATE TABLE stockade_entries (
    sale_id  INTEGER NOT NULL,
    shard    INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    part     INTEGER NOT NULL,
    entry_id TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (sale_id, shard, seq, part)
);

CREATE TABLE stockade_orders (
    order_no   INTEGER NOT NULL,
    sale_id    INTEGER NOT NULL,
    buyer      TEXT NOT NULL,
    order_id   TEXT NOT NULL,
    state      TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    expires_at TEXT,
    first_seq  INTEGER NOT NULL,
    PRIMARY KEY (order_no),
    CONSTRAINT stockade_orders_key UNIQUE (sale_id, buyer, order_id)
);

CREATE TABLE stockade_order_lines (
    order_no  INTEGER NOT NULL,
    sku       TEXT NOT NULL,
    quantity  INTEGER NOT NULL,
    refunded  INTEGER NOT NULL,
    restocked INTEGER NOT NULL,
    PRIMARY KEY (order_no, sku)
) WITHOUT ROWID;

CREATE TABLE stockade_order_amounts (
    order_no INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    balance  TEXT NOT NULL,
    amount   INTEGER NOT NULL,
    refunded INTEGER NOT NULL,
    PRIMARY KEY (order_no, kind, balance)
) WITHOUT ROWID;

CREATE TABLE stockade_order_history (
    order_no INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    PRIMARY KEY (order_no, seq)
) WITHOUT ROWID;

CREATE TABLE stockade_items (
    sale_id   INTEGER NOT NULL,
    shard     INTEGER NOT NULL,
    sku       TEXT NOT NULL,
    stock     INTEGER NOT NULL,
    available INTEGER NOT NULL,
    held      INTEGER NOT NULL,
    sold      INTEGER NOT NULL,
    PRIMARY KEY (sale_id, shard, sku)
) WITHOUT ROWID;

CREATE TABLE stockade_balances (
    sale_id INTEGER NOT NULL,
    shard   INTEGER NOT NULL,
    buyer   TEXT NOT NULL,
    balance TEXT NOT NULL,
    amount  INTEGER NOT NULL,
    PRIMARY KEY (sale_id, shard, buyer, balance)
) WITHOUT ROWID;

CREATE TABLE stockade_fields (
    sale_id INTEGER NOT NULL,
    shard   INTEGER NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (sale_id, shard, name)
);
