-- A shop in PostgreSQL alone. Each step is one function call, which returns false for a replay.
-- Both lock the order, then the wallet, then the items by SKU, so they cannot deadlock.
CREATE TABLE stock (sku text PRIMARY KEY, available bigint NOT NULL) WITH (fillfactor = 70);
CREATE TABLE wallets (buyer text PRIMARY KEY, amount bigint NOT NULL) WITH (fillfactor = 70);
CREATE TABLE orders (
    buyer      text,
    order_id   text,
    state      text NOT NULL,
    skus       text[] NOT NULL,
    quantities bigint[] NOT NULL,
    debit      bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    PRIMARY KEY (buyer, order_id)
);
CREATE INDEX open_holds ON orders (expires_at) WHERE expires_at IS NOT NULL;

-- The caller sorts the lines by SKU.
CREATE FUNCTION place(in_buyer text, in_id text, in_skus text[], in_quantities bigint[], in_debit bigint, in_hold interval)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO orders (buyer, order_id, state, skus, quantities, debit, expires_at)
    VALUES (in_buyer, in_id, 'held', in_skus, in_quantities, in_debit, now() + in_hold) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN RETURN false; END IF;
    IF in_debit > 0 THEN
        UPDATE wallets SET amount = amount - in_debit WHERE buyer = in_buyer AND amount >= in_debit;
        IF NOT FOUND THEN RAISE 'insufficient balance'; END IF;
    END IF;
    FOR i IN 1 .. cardinality(in_skus) LOOP
        UPDATE stock SET available = available - in_quantities[i] WHERE sku = in_skus[i] AND available >= in_quantities[i];
        IF NOT FOUND THEN RAISE 'sold out'; END IF;
    END LOOP;
    RETURN true;
END $$;

CREATE FUNCTION settle(in_buyer text, in_id text, in_state text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    settled record;
BEGIN
    UPDATE orders SET state = in_state, expires_at = NULL WHERE buyer = in_buyer AND order_id = in_id AND state = 'held'
    RETURNING skus, quantities, debit INTO settled;
    IF NOT FOUND THEN RETURN false; END IF;
    IF in_state = 'cancelled' THEN
        IF settled.debit > 0 THEN
            UPDATE wallets SET amount = amount + settled.debit WHERE buyer = in_buyer;
        END IF;
        FOR i IN 1 .. cardinality(settled.skus) LOOP
            UPDATE stock SET available = available + settled.quantities[i] WHERE sku = settled.skus[i];
        END LOOP;
    END IF;
    RETURN true;
END $$;
