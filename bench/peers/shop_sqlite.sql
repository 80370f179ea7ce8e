-- A shop in SQLite alone. Triggers make each step one statement, and the checks refuse it whole.
CREATE TABLE stock (sku TEXT PRIMARY KEY, available INTEGER NOT NULL CHECK (available >= 0)) WITHOUT ROWID;
CREATE TABLE wallets (buyer TEXT PRIMARY KEY, amount INTEGER NOT NULL CHECK (amount >= 0)) WITHOUT ROWID;
CREATE TABLE orders (
    buyer      TEXT,
    order_id   TEXT,
    state      TEXT NOT NULL,
    cart       TEXT NOT NULL, -- a JSON array of lines
    debit      INTEGER NOT NULL,
    created_at INTEGER NOT NULL DEFAULT (unixepoch()),
    expires_at INTEGER,
    PRIMARY KEY (buyer, order_id)
) WITHOUT ROWID;
CREATE INDEX open_holds ON orders (expires_at) WHERE expires_at IS NOT NULL;

CREATE TRIGGER take AFTER INSERT ON orders BEGIN
    UPDATE wallets SET amount = amount - new.debit WHERE buyer = new.buyer AND new.debit > 0;
    UPDATE stock SET available = available - (line.value ->> 'quantity')
    FROM json_each(new.cart) AS line WHERE sku = line.value ->> 'sku';
END;

CREATE TRIGGER give_back AFTER UPDATE OF state ON orders WHEN new.state = 'cancelled' BEGIN
    UPDATE wallets SET amount = amount + new.debit WHERE buyer = new.buyer AND new.debit > 0;
    UPDATE stock SET available = available + (line.value ->> 'quantity')
    FROM json_each(new.cart) AS line WHERE sku = line.value ->> 'sku';
END;
