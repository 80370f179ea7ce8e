PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE stockade_migrations (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO stockade_migrations VALUES(1,0,1,'2027-01-02 19:03:57');
INSERT INTO stockade_migrations VALUES(2,1,1,'2027-01-02 19:03:57');
CREATE TABLE stockade_ledger (
    only_row  INTEGER NOT NULL,
    ledger_id TEXT NOT NULL,
    shards    INTEGER NOT NULL,
    has_hook  INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (only_row)
);
INSERT INTO stockade_ledger VALUES(1,'VSY7KWKLBYWMZGNXBKEZTGY762',2,0);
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
INSERT INTO stockade_sales VALUES(3407411746334793,'sale','sale','p:','committed',2,'2027-01-02 19:03:57.787',NULL);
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
INSERT INTO stockade_cursors VALUES(3407411746334793,0,1,8,'24184386118bb088825fd4b6fa5d00e33faa0a7b',0,0,0,10000000000,2);
INSERT INTO stockade_cursors VALUES(3407411746334793,1,1,4,'cad058d7656af34228d0f2665a97bda12c677fa7',0,0,0,20000000000,2);
CREATE TABLE stockade_entries (
    sale_id  INTEGER NOT NULL,
    shard    INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    part     INTEGER NOT NULL,
    entry_id TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (sale_id, shard, seq, part)
);
INSERT INTO stockade_entries VALUES(3407411746334793,0,1,0,'3f2886e2aa1292198b0d5533944edb9587c16923',replace('1800000000000\n	skus\nphone\n	rules\n1,1,0,0,0,0,3600000,1000000,applied\n	i:phone\n9,0,0,1,4,0,0,9,0','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,1,1,0,'876be7658e02ae79be10f2a7e80454d1d4606789',replace('1800000000000\n	skus\nphone\n	rules\n1,1,0,0,0,0,3600000,1000000,applied\n	i:phone\n0,0,0,1,4,0,0,0,0','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,0,2,0,'a9adc644a57bf78013e906d291e48fd7b4649148',replace('1800000000000\n	g:买家	g\n10:cwallet\n	b:买家\n10:bwallet','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,0,3,0,'713b393d413a18efd6f65edd0a227bb0b097f0fa',replace('1800000000000\n	r:r\n1:phone\n	i:phone\n10,0,0,1,4,0,0,9,1','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,0,4,0,'96fea508403e546b6d6a1540b6f94367179a426f',replace('1800000000000\n买家\nh1,1800000000000,3600000	2:iphone7:dwallet3:cpoints		1\n	b:买家\n3:bwallet\n	i:phone\n8,2,0,1,4,0,0,9,1','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,0,5,0,'42d832fcef8d4f3fa1eb1f81617f3935285659f0',replace('1800000000000\n	b:买家\n3:bwallet3:bpoints\n买家\ns2,1800000000000,3600000	2:iphone7:dwallet3:cpoints		1\n	i:phone\n8,0,2,1,4,0,0,9,1','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,0,6,0,'813ee1f5ddf4115503684c1179dc62cc76fca060',replace('1800000000000\n	f:买家	1	f\n11:iphone	1:iphone\n买家\ns3,1800000000000,3600000	2:iphone7:dwallet3:cpoints	1:iphone1:rphone	1\n	i:phone\n9,0,1,1,4,0,0,9,1','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,0,7,0,'534b473e0af63e4460e065670f93bfa13aa6a1a9',replace('1800000000000\n买家	2\nh1,1800000000000,3600000	3:iphone		\n	i:phone\n6,3,1,1,4,0,0,9,1','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,0,8,0,'24184386118bb088825fd4b6fa5d00e33faa0a7b',replace('1800000000000\n	t:phone\n3:s1\n	i:phone\n3,3,1,1,4,0,0,9,1','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,1,2,0,'9f21a76bdbed43b0156f2972d41f3e19ef44a40f',replace('1800000000000\n	t:phone\n3:g0\n	i:phone\n3,0,0,1,4,0,0,0,0','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,1,3,0,'5f1f4d75e9d8be5041e98effd1173741f3967461',replace('1800000000000\nu3\nh1,1800000000000,3600000	1:iphone		1\n	i:phone\n2,1,0,1,4,0,0,0,0','\n',char(10)));
INSERT INTO stockade_entries VALUES(3407411746334793,1,4,0,'cad058d7656af34228d0f2665a97bda12c677fa7',replace('1800000000000\nu1\nc1,1800000000000,0			blocked','\n',char(10)));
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
INSERT INTO stockade_orders VALUES(10000000001,3407411746334793,'买家','1','sold',3,'2027-01-15 08:00:00.000','2027-01-15 09:00:00.000',4);
INSERT INTO stockade_orders VALUES(10000000002,3407411746334793,'买家','2','held',1,'2027-01-15 08:00:00.000','2027-01-15 09:00:00.000',7);
INSERT INTO stockade_orders VALUES(20000000001,3407411746334793,'u3','1','held',1,'2027-01-15 08:00:00.000','2027-01-15 09:00:00.000',3);
INSERT INTO stockade_orders VALUES(20000000002,3407411746334793,'u1','blocked','cancelled',1,'2027-01-15 08:00:00.000',NULL,4);
CREATE TABLE stockade_order_lines (
    order_no  INTEGER NOT NULL,
    sku       TEXT NOT NULL,
    quantity  INTEGER NOT NULL,
    refunded  INTEGER NOT NULL,
    restocked INTEGER NOT NULL,
    PRIMARY KEY (order_no, sku)
) WITHOUT ROWID;
INSERT INTO stockade_order_lines VALUES(10000000001,'phone',2,1,1);
INSERT INTO stockade_order_lines VALUES(10000000002,'phone',3,0,0);
INSERT INTO stockade_order_lines VALUES(20000000001,'phone',1,0,0);
CREATE TABLE stockade_order_amounts (
    order_no INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    balance  TEXT NOT NULL,
    amount   INTEGER NOT NULL,
    refunded INTEGER NOT NULL,
    PRIMARY KEY (order_no, kind, balance)
) WITHOUT ROWID;
INSERT INTO stockade_order_amounts VALUES(10000000001,'credit','points',3,0);
INSERT INTO stockade_order_amounts VALUES(10000000001,'debit','wallet',7,0);
CREATE TABLE stockade_order_history (
    order_no INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    PRIMARY KEY (order_no, seq)
) WITHOUT ROWID;
INSERT INTO stockade_order_history VALUES(10000000001,5);
INSERT INTO stockade_order_history VALUES(10000000001,6);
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
INSERT INTO stockade_items VALUES(3407411746334793,0,'phone',10,3,3,1);
INSERT INTO stockade_items VALUES(3407411746334793,1,'phone',0,2,1,0);
CREATE TABLE stockade_balances (
    sale_id INTEGER NOT NULL,
    shard   INTEGER NOT NULL,
    buyer   TEXT NOT NULL,
    balance TEXT NOT NULL,
    amount  INTEGER NOT NULL,
    PRIMARY KEY (sale_id, shard, buyer, balance)
) WITHOUT ROWID;
INSERT INTO stockade_balances VALUES(3407411746334793,0,'买家','points',3);
INSERT INTO stockade_balances VALUES(3407411746334793,0,'买家','wallet',3);
CREATE TABLE stockade_fields (
    sale_id INTEGER NOT NULL,
    shard   INTEGER NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (sale_id, shard, name)
);
INSERT INTO stockade_fields VALUES(3407411746334793,0,'	skus','phone');
INSERT INTO stockade_fields VALUES(3407411746334793,0,'	rules','1,1,0,0,0,0,3600000,1000000,applied');
INSERT INTO stockade_fields VALUES(3407411746334793,0,'	i:phone','3,3,1,1,4,0,0,9,1');
INSERT INTO stockade_fields VALUES(3407411746334793,1,'	skus','phone');
INSERT INTO stockade_fields VALUES(3407411746334793,1,'	rules','1,1,0,0,0,0,3600000,1000000,applied');
INSERT INTO stockade_fields VALUES(3407411746334793,1,'	i:phone','2,1,0,1,4,0,0,0,0');
INSERT INTO stockade_fields VALUES(3407411746334793,0,'	g:买家	g','10:cwallet');
INSERT INTO stockade_fields VALUES(3407411746334793,0,'	r:r','1:phone');
INSERT INTO stockade_fields VALUES(3407411746334793,0,'	f:买家	1	f','11:iphone	1:iphone');
INSERT INTO stockade_fields VALUES(3407411746334793,0,'	t:phone','3:s1');
INSERT INTO stockade_fields VALUES(3407411746334793,1,'	t:phone','3:g0');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('stockade_migrations',2);
COMMIT;
