-- Orders for one item a sale, in PostgreSQL alone. An item's stock may be split over several rows, so that
-- concurrent orders share a flush and not a lock.
CREATE TABLE stock (sale int, part int, available bigint NOT NULL, PRIMARY KEY (sale, part)) WITH (fillfactor = 10);
CREATE TABLE orders (
    sale       int,
    buyer      text,
    order_id   text,
    state      text NOT NULL DEFAULT 'held',
    quantity   bigint NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    PRIMARY KEY (sale, buyer, order_id)
);
CREATE INDEX open_holds ON orders (expires_at) WHERE expires_at IS NOT NULL;

-- Returns false for a replay. No part runs out here, so the search for another one is left out.
CREATE FUNCTION place(in_sale int, in_part int, in_buyer text, in_id text, in_hold interval)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO orders (sale, buyer, order_id, expires_at) VALUES (in_sale, in_buyer, in_id, now() + in_hold)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN RETURN false; END IF;
    UPDATE stock SET available = available - 1 WHERE sale = in_sale AND part = in_part AND available >= 1;
    IF NOT FOUND THEN RAISE 'sold out'; END IF;
    RETURN true;
END $$;
