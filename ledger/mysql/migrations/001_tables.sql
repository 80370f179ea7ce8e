-- MySQL commits each statement here on its own, so each must be safe to repeat.
-- The collation compares bytes and keeps trailing spaces. MariaDB and MySQL name
-- it differently, and each reads only its own comment.
-- +goose NO TRANSACTION
-- +goose Up

CREATE TABLE IF NOT EXISTS stockade_ledger (
    only_row  INT NOT NULL,
    ledger_id VARCHAR(64) NOT NULL,
    shards    BIGINT NOT NULL,
    has_hook  INT NOT NULL DEFAULT 0,
    PRIMARY KEY (only_row)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_sales (
    sale_id    BIGINT NOT NULL,
    name       VARCHAR(128) NOT NULL,
    live_name  VARCHAR(128),
    key_prefix MEDIUMTEXT NOT NULL,
    durability VARCHAR(16) NOT NULL,
    shards     INT NOT NULL,
    created_at DATETIME(3) NOT NULL,
    deleted_at DATETIME(3),
    PRIMARY KEY (sale_id),
    CONSTRAINT stockade_sales_key UNIQUE (live_name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_cursors (
    sale_id        BIGINT NOT NULL,
    shard          INT NOT NULL,
    epoch          BIGINT NOT NULL DEFAULT 0,
    seq            BIGINT NOT NULL DEFAULT 0,
    entry_id       VARCHAR(40) NOT NULL DEFAULT '',
    hooked_seq     BIGINT NOT NULL DEFAULT 0,
    lease_until_ms BIGINT NOT NULL DEFAULT 0,
    deleted        BOOLEAN NOT NULL DEFAULT FALSE,
    order_base     BIGINT NOT NULL,
    orders         BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (sale_id, shard)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_entries (
    sale_id  BIGINT NOT NULL,
    shard    INT NOT NULL,
    seq      BIGINT NOT NULL,
    part     INT NOT NULL,
    entry_id VARCHAR(40) NOT NULL,
    body     MEDIUMTEXT NOT NULL,
    PRIMARY KEY (sale_id, shard, seq, part)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_orders (
    order_no   BIGINT NOT NULL,
    sale_id    BIGINT NOT NULL,
    buyer      VARCHAR(128) NOT NULL,
    order_id   VARCHAR(128) NOT NULL,
    state      VARCHAR(16) NOT NULL,
    revision   BIGINT NOT NULL,
    created_at DATETIME(3) NOT NULL,
    expires_at DATETIME(3),
    first_seq  BIGINT NOT NULL,
    PRIMARY KEY (order_no),
    CONSTRAINT stockade_orders_key UNIQUE (sale_id, buyer, order_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_order_lines (
    order_no  BIGINT NOT NULL,
    sku       VARCHAR(128) NOT NULL,
    quantity  BIGINT NOT NULL,
    refunded  BIGINT NOT NULL,
    restocked BIGINT NOT NULL,
    PRIMARY KEY (order_no, sku)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_order_amounts (
    order_no BIGINT NOT NULL,
    kind     VARCHAR(16) NOT NULL,
    balance  VARCHAR(64) NOT NULL,
    amount   BIGINT NOT NULL,
    refunded BIGINT NOT NULL,
    PRIMARY KEY (order_no, kind, balance)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_order_history (
    order_no BIGINT NOT NULL,
    seq      BIGINT NOT NULL,
    PRIMARY KEY (order_no, seq)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_items (
    sale_id   BIGINT NOT NULL,
    shard     INT NOT NULL,
    sku       VARCHAR(128) NOT NULL,
    stock     BIGINT NOT NULL,
    available BIGINT NOT NULL,
    held      BIGINT NOT NULL,
    sold      BIGINT NOT NULL,
    PRIMARY KEY (sale_id, shard, sku)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_balances (
    sale_id BIGINT NOT NULL,
    shard   INT NOT NULL,
    buyer   VARCHAR(128) NOT NULL,
    balance VARCHAR(64) NOT NULL,
    amount  BIGINT NOT NULL,
    PRIMARY KEY (sale_id, shard, buyer, balance)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_fields (
    sale_id BIGINT NOT NULL,
    shard   INT NOT NULL,
    name    VARCHAR(512) NOT NULL,
    value   MEDIUMTEXT NOT NULL,
    PRIMARY KEY (sale_id, shard, name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;
