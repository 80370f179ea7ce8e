-- A shop in MySQL alone. Each step is one procedure call, which selects false for a replay.
-- Both lock the order, then the wallet, then the items by SKU, so they cannot deadlock.
CREATE TABLE stock (sku VARBINARY(64) PRIMARY KEY, available BIGINT NOT NULL);
CREATE TABLE wallets (buyer VARBINARY(64) PRIMARY KEY, amount BIGINT NOT NULL);
CREATE TABLE orders (
    buyer      VARBINARY(64),
    order_id   VARBINARY(64),
    state      VARCHAR(16) NOT NULL,
    cart       VARCHAR(1024) NOT NULL,
    debit      BIGINT NOT NULL,
    created_at DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
    expires_at DATETIME(3),
    PRIMARY KEY (buyer, order_id),
    INDEX open_holds (expires_at)
);

-- A cart is a JSON array of lines, which the caller sorts by SKU. The direction is -1 to take, and 1 to give back.
CREATE PROCEDURE move(in_buyer VARBINARY(64), in_cart VARCHAR(1024), in_debit BIGINT, direction INT)
BEGIN
    DECLARE i INT DEFAULT 0;
    DECLARE line_count INT DEFAULT JSON_LENGTH(in_cart);
    DECLARE line_sku VARBINARY(64);
    DECLARE units BIGINT;
    IF in_debit > 0 THEN
        UPDATE wallets SET amount = amount + direction * in_debit WHERE buyer = in_buyer AND amount + direction * in_debit >= 0;
        IF ROW_COUNT() = 0 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'insufficient balance'; END IF;
    END IF;
    WHILE i < line_count DO
        SET line_sku = JSON_UNQUOTE(JSON_EXTRACT(in_cart, CONCAT('$[', i, '].sku'))),
            units = direction * JSON_EXTRACT(in_cart, CONCAT('$[', i, '].quantity')), i = i + 1;
        UPDATE stock SET available = available + units WHERE sku = line_sku AND available + units >= 0;
        IF ROW_COUNT() = 0 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'sold out'; END IF;
    END WHILE;
END;

CREATE PROCEDURE place(in_buyer VARBINARY(64), in_id VARBINARY(64), in_cart VARCHAR(1024), in_debit BIGINT, hold_seconds INT)
BEGIN
    DECLARE is_new BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    START TRANSACTION;
    INSERT IGNORE INTO orders (buyer, order_id, state, cart, debit, expires_at)
    VALUES (in_buyer, in_id, 'held', in_cart, in_debit, NOW(3) + INTERVAL hold_seconds SECOND);
    SET is_new = ROW_COUNT() = 1;
    IF is_new THEN CALL move(in_buyer, in_cart, in_debit, -1); END IF;
    COMMIT;
    SELECT is_new;
END;

CREATE PROCEDURE settle(in_buyer VARBINARY(64), in_id VARBINARY(64), in_state VARCHAR(16))
BEGIN
    DECLARE was_held BOOLEAN;
    DECLARE held_cart VARCHAR(1024);
    DECLARE held_debit BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    START TRANSACTION;
    UPDATE orders SET state = in_state, expires_at = NULL WHERE buyer = in_buyer AND order_id = in_id AND state = 'held';
    SET was_held = ROW_COUNT() = 1;
    IF was_held AND in_state = 'cancelled' THEN
        SELECT cart, debit INTO held_cart, held_debit FROM orders WHERE buyer = in_buyer AND order_id = in_id;
        CALL move(in_buyer, held_cart, held_debit, 1);
    END IF;
    COMMIT;
    SELECT was_held;
END;
