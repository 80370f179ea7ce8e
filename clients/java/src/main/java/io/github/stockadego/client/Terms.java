package io.github.stockadego.client;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;

/**
 * The lines and amounts of a request, which is built by one thread.
 *
 * @param <R> the request's own type
 */
public abstract class Terms<R extends Terms<R>> {
  private final ObjectNode fields = Wire.object();

  Terms(String buyer, String id) {
    fields.put("buyer", buyer).put("id", id);
  }

  /** Adds units of an item. */
  public R line(String sku, long quantity) {
    append("lines").put("sku", sku).put("quantity", quantity);
    return self();
  }

  /** Adds an amount that the order takes from one of the buyer's balances. */
  public R debit(String balance, long amount) {
    append("debits").put("balance", balance).put("amount", amount);
    return self();
  }

  /** Adds an amount that the order gives to one of the buyer's balances when it is sold. */
  public R credit(String balance, long amount) {
    append("credits").put("balance", balance).put("amount", amount);
    return self();
  }

  private ObjectNode append(String list) {
    return (fields.get(list) instanceof ArrayNode existing ? existing : fields.putArray(list)).addObject();
  }

  ObjectNode fields() {
    return fields;
  }

  abstract R self();
}
