package io.github.stockadego.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;

/** Asks for an order. All of it happens, or none. */
public final class OrderRequest extends Terms<OrderRequest> {
  /** Starts a request. Choose its id before the first try, and keep it: the cart's id serves well. */
  public OrderRequest(String buyer, String id) {
    super(buyer, id);
  }

  /** Sets how long the order awaits its confirm, in place of the sale's hold. */
  public OrderRequest hold(Duration hold) {
    fields().put("hold", Wire.duration(hold));
    return this;
  }

  /** Attaches a map, or anything else that Jackson writes as a JSON object. It comes back in the order and its events. */
  public OrderRequest meta(Object meta) {
    fields().set("meta", Wire.JSON.valueToTree(meta));
    return this;
  }

  /** Adds a key that the sale's limits count by, such as a card or a device. */
  public OrderRequest key(String name, String value) {
    (fields().get("keys") instanceof ObjectNode keys ? keys : fields().putObject("keys")).put(name, value);
    return this;
  }

  @Override
  OrderRequest self() {
    return this;
  }
}
