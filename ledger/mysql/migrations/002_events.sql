-- MySQL commits each statement here on its own, so each must be safe to repeat. It has
-- no ADD COLUMN IF NOT EXISTS, so those steps first look whether they are still to do.
-- No large table is rewritten. Only the index on state reads one.
-- +goose NO TRANSACTION
-- +goose Up

CREATE TABLE IF NOT EXISTS stockade_order_uses (
    order_no BIGINT NOT NULL,
    sku      VARCHAR(128) NOT NULL,
    used_sku VARCHAR(128) NOT NULL,
    quantity BIGINT NOT NULL,
    PRIMARY KEY (order_no, sku, used_sku)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_records (
    sale_id BIGINT NOT NULL,
    shard   INT NOT NULL,
    name    VARBINARY(400) NOT NULL,
    value   MEDIUMBLOB NOT NULL,
    seq     BIGINT NOT NULL,
    PRIMARY KEY (sale_id, shard, name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_digests (
    sale_id BIGINT NOT NULL,
    shard   INT NOT NULL,
    seq     BIGINT NOT NULL,
    size    INT NOT NULL,
    digests MEDIUMBLOB NOT NULL,
    PRIMARY KEY (sale_id, shard, seq)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_homes (
    prefix_hash VARCHAR(128) NOT NULL,
    key_prefix  MEDIUMTEXT NOT NULL,
    home_id     MEDIUMTEXT NOT NULL,
    address     MEDIUMTEXT NOT NULL,
    beats       BIGINT NOT NULL,
    beat_ms     BIGINT NOT NULL,
    PRIMARY KEY (prefix_hash)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_feed (
    run_no    BIGINT NOT NULL,
    token     BIGINT NOT NULL,
    sale_id   BIGINT NOT NULL,
    shard     INT NOT NULL,
    after_seq BIGINT NOT NULL,
    last_seq  BIGINT NOT NULL,
    PRIMARY KEY (run_no),
    UNIQUE (sale_id, shard, last_seq)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS stockade_feed_prunes (
    prune_no BIGINT NOT NULL,
    run_no   BIGINT NOT NULL,
    seq      BIGINT NOT NULL,
    PRIMARY KEY (prune_no)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS stockade_hooks (
    hook  VARCHAR(128) NOT NULL,
    sends BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (hook)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_hook_cursors (
    hook           VARCHAR(128) NOT NULL,
    sale_id        BIGINT NOT NULL,
    shard          INT NOT NULL,
    seq            BIGINT NOT NULL,
    events         BIGINT NOT NULL,
    failure        MEDIUMTEXT,
    failed_event   MEDIUMTEXT,
    lease_until_ms BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (hook, sale_id, shard)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

CREATE TABLE IF NOT EXISTS stockade_hook_skips (
    sale_id    BIGINT NOT NULL,
    shard      INT NOT NULL,
    hook       VARCHAR(128) NOT NULL,
    event_id   VARCHAR(128) NOT NULL,
    skipped_at DATETIME(3) NOT NULL,
    PRIMARY KEY (sale_id, shard, hook, event_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 /*M! COLLATE=utf8mb4_nopad_bin */ /*!80017 COLLATE=utf8mb4_0900_bin */;

-- A running process of the first release reads hooked_seq before it commits, fences
-- or rebuilds, and shards before it creates or deletes a sale. Now it cannot.
SET @step = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_ledger' AND column_name = 'has_hook'),
    'ALTER TABLE stockade_ledger
        CHANGE shards numbered_shards BIGINT NOT NULL,
        CHANGE has_hook had_hook INT NOT NULL DEFAULT 0', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_cursors' AND column_name = 'hooked_seq'),
    'ALTER TABLE stockade_cursors
        CHANGE hooked_seq old_hooked_seq BIGINT NOT NULL DEFAULT 0,
        ADD format INT NOT NULL DEFAULT 1,
        ADD upgraded_ms BIGINT NOT NULL DEFAULT 0,
        ADD retired_seq BIGINT NOT NULL DEFAULT 0,
        ADD retired_orders BIGINT NOT NULL DEFAULT 0,
        ADD pruned_seq BIGINT NOT NULL DEFAULT 0', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_ledger' AND column_name = 'had_hook'),
    'INSERT IGNORE INTO stockade_hooks (hook) SELECT ''default'' FROM stockade_ledger WHERE had_hook <> 0', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_cursors' AND column_name = 'old_hooked_seq'),
    'INSERT IGNORE INTO stockade_hook_cursors (hook, sale_id, shard, seq, events)
        SELECT hook, sale_id, shard, old_hooked_seq, 0 FROM stockade_hooks CROSS JOIN stockade_cursors', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_ledger' AND column_name = 'had_hook'),
    'ALTER TABLE stockade_ledger DROP had_hook', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_cursors' AND column_name = 'old_hooked_seq'),
    'ALTER TABLE stockade_cursors DROP old_hooked_seq', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(NOT EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_entries' AND column_name = 'data'),
    'ALTER TABLE stockade_entries
        ADD format INT NOT NULL DEFAULT 1,
        ADD time_ms BIGINT NOT NULL DEFAULT 0,
        ADD data MEDIUMBLOB', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(NOT EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_orders' AND column_name = 'meta'),
    'ALTER TABLE stockade_orders
        ADD meta TEXT,
        ADD payment_id VARCHAR(128),
        ADD later_seqs MEDIUMTEXT,
        ADD private_data MEDIUMBLOB', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(NOT EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'stockade_items' AND column_name = 'short'),
    'ALTER TABLE stockade_items
        ADD short BIGINT NOT NULL DEFAULT 0,
        ADD listed BOOLEAN NOT NULL DEFAULT TRUE,
        ADD settings BLOB', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

SET @step = IF(NOT EXISTS (SELECT 1 FROM information_schema.statistics
    WHERE table_schema = DATABASE() AND table_name = 'stockade_orders' AND index_name = 'stockade_orders_state'),
    'CREATE INDEX stockade_orders_state ON stockade_orders (state, order_no)', 'DO 0');
PREPARE step FROM @step;
EXECUTE step;

DEALLOCATE PREPARE step;
