-- +goose Up

CREATE TABLE stockade_ledger (
    only_row  integer NOT NULL,
    ledger_id text NOT NULL,
    shards    bigint NOT NULL,
    has_hook  integer NOT NULL DEFAULT 0,
    PRIMARY KEY (only_row)
);

CREATE TABLE stockade_sales (
    sale_id    bigint NOT NULL,
    name       text COLLATE "C" NOT NULL,
    live_name  text COLLATE "C",
    key_prefix text NOT NULL,
    durability text NOT NULL,
    shards     integer NOT NULL,
    created_at timestamptz NOT NULL,
    deleted_at timestamptz,
    PRIMARY KEY (sale_id),
    CONSTRAINT stockade_sales_key UNIQUE (live_name)
);

CREATE TABLE stockade_cursors (
    sale_id        bigint NOT NULL,
    shard          integer NOT NULL,
    epoch          bigint NOT NULL DEFAULT 0,
    seq            bigint NOT NULL DEFAULT 0,
    entry_id       text NOT NULL DEFAULT '',
    hooked_seq     bigint NOT NULL DEFAULT 0,
    lease_until_ms bigint NOT NULL DEFAULT 0,
    deleted        boolean NOT NULL DEFAULT FALSE,
    order_base     bigint NOT NULL,
    orders         bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (sale_id, shard)
);

CREATE TABLE stockade_entries (
    sale_id  bigint NOT NULL,
    shard    integer NOT NULL,
    seq      bigint NOT NULL,
    part     integer NOT NULL,
    entry_id text NOT NULL,
    body     text NOT NULL,
    PRIMARY KEY (sale_id, shard, seq, part)
);

-- Compressing would take a large share of each commit's time.
ALTER TABLE stockade_entries ALTER body SET STORAGE EXTERNAL;

CREATE TABLE stockade_orders (
    order_no   bigint NOT NULL,
    sale_id    bigint NOT NULL,
    buyer      text COLLATE "C" NOT NULL,
    order_id   text COLLATE "C" NOT NULL,
    state      text NOT NULL,
    revision   bigint NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    first_seq  bigint NOT NULL,
    PRIMARY KEY (order_no),
    CONSTRAINT stockade_orders_key UNIQUE (sale_id, buyer, order_id)
);

CREATE TABLE stockade_order_lines (
    order_no  bigint NOT NULL,
    sku       text COLLATE "C" NOT NULL,
    quantity  bigint NOT NULL,
    refunded  bigint NOT NULL,
    restocked bigint NOT NULL,
    PRIMARY KEY (order_no, sku)
);

CREATE TABLE stockade_order_amounts (
    order_no bigint NOT NULL,
    kind     text COLLATE "C" NOT NULL,
    balance  text COLLATE "C" NOT NULL,
    amount   bigint NOT NULL,
    refunded bigint NOT NULL,
    PRIMARY KEY (order_no, kind, balance)
);

CREATE TABLE stockade_order_history (
    order_no bigint NOT NULL,
    seq      bigint NOT NULL,
    PRIMARY KEY (order_no, seq)
);

CREATE TABLE stockade_items (
    sale_id   bigint NOT NULL,
    shard     integer NOT NULL,
    sku       text COLLATE "C" NOT NULL,
    stock     bigint NOT NULL,
    available bigint NOT NULL,
    held      bigint NOT NULL,
    sold      bigint NOT NULL,
    PRIMARY KEY (sale_id, shard, sku)
);

CREATE TABLE stockade_balances (
    sale_id bigint NOT NULL,
    shard   integer NOT NULL,
    buyer   text COLLATE "C" NOT NULL,
    balance text COLLATE "C" NOT NULL,
    amount  bigint NOT NULL,
    PRIMARY KEY (sale_id, shard, buyer, balance)
);

CREATE TABLE stockade_fields (
    sale_id bigint NOT NULL,
    shard   integer NOT NULL,
    name    text COLLATE "C" NOT NULL,
    value   text NOT NULL,
    PRIMARY KEY (sale_id, shard, name)
);
