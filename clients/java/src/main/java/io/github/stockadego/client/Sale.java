package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** One sale's orders and stock. Every call here is safe to repeat, and is repeated until it has an answer. */
public final class Sale {
  /** After these answers, an earlier attempt that is still on its way cannot succeed either. */
  private static final Set<String> LASTING_REFUSALS = Set.of("id_conflict", "cancelled", "unknown_sale");

  private final Transport transport;
  private final String path;

  Sale(Transport transport, String name) {
    this.transport = transport;
    this.path = "/v1/sales/" + Wire.escape(name);
  }

  /** Places an order, all or nothing. */
  public Order order(OrderRequest request) {
    ObjectNode fields = request.fields();
    Call call = post("/orders", fields);
    try {
      return Order.parse(call.send());
    } catch (RefusedException | NotFoundException refusal) {
      if (!call.isInDoubt() || LASTING_REFUSALS.contains(refusal.code())) {
        throw refusal;
      }
      return shutOut(fields.path("buyer").asText(), fields.path("id").asText()).orElseThrow(() -> refusal);
    }
  }

  /** Cancels a refused order, as an unanswered attempt may yet place it. Returns it if that has sold it. */
  private Optional<Order> shutOut(String buyer, String id) {
    try {
      try {
        cancel(buyer, id);
        return Optional.empty();
      } catch (RefusedException alreadySold) {
        return Optional.of(lookup(buyer, id));
      }
    } catch (StockadeException e) {
      throw new OutcomeUnknownException(
          Wire.problem("the order was refused, but an earlier attempt may still arrive: " + e.getMessage()));
    }
  }

  /** Sells a held order. After {@link Refusal#REFUND_DUE}, return the payment. */
  public Order confirm(String buyer, String id) {
    return Order.parse(post("/orders/confirm", key(buyer, id)).send());
  }

  /** Sells a held order, and records its payment. A second payment is {@link Refusal#ALREADY_PAID}. */
  public Order confirm(String buyer, String id, String paymentId) {
    return Order.parse(post("/orders/confirm", key(buyer, id).put("payment_id", paymentId)).send());
  }

  /** Ends a held order, or blocks the id of one that has not arrived. */
  public Order cancel(String buyer, String id) {
    return Order.parse(post("/orders/cancel", key(buyer, id)).send());
  }

  /** Records that the payment of an order in {@link Order.State#REFUND_DUE} has been returned. */
  public Order repaid(String buyer, String id) {
    return Order.parse(post("/orders/repaid", key(buyer, id)).send());
  }

  /** Lengthens a hold, which is counted from the order's creation. */
  public Order extend(String buyer, String id, Duration hold) {
    return Order.parse(post("/orders/extend", key(buyer, id).put("hold", Wire.duration(hold))).send());
  }

  /** Changes a held order. If the new terms do not fit, the old ones stand. */
  public Order amend(Amendment amendment) {
    return Order.parse(post("/orders/amend", amendment.fields()).send());
  }

  /** Gives back a sold order, or part of it. */
  public Order refund(Refund refund) {
    return Order.parse(post("/orders/refund", refund.fields()).send());
  }

  /** Reads an order. */
  public Order lookup(String buyer, String id) {
    return Order.parse(get("/orders/lookup", key(buyer, id)));
  }

  /** Reads an order's events, oldest first. */
  public List<Event> history(String buyer, String id) {
    return Event.parseAll(get("/orders/history", key(buyer, id)));
  }

  /**
   * Reads a page of orders.
   *
   * @param buyer null for all
   * @param state null for all
   * @param cursor the previous page's next, or null for the first
   */
  public Order.Page orders(String buyer, Order.State state, String cursor) {
    ObjectNode query = Wire.object().put("buyer", buyer).put("state", state == null ? null : Wire.name(state));
    JsonNode page = get("/orders", query.put("cursor", cursor));
    return new Order.Page(Wire.list(page.path("orders"), Order::parse), Wire.optionalText(page, "next"));
  }

  /** Reads items by SKU. Unknown ones are left out. */
  public Map<String, Item> items(Collection<String> skus) {
    Map<String, Item> items = new LinkedHashMap<>();
    if (!skus.isEmpty()) {
      ObjectNode query = Wire.object();
      skus.forEach(query.putArray("sku")::add);
      Wire.list(get("/items", query).path("items"), Item::parse).forEach(item -> items.put(item.sku(), item));
    }
    return Collections.unmodifiableMap(items);
  }

  /** Reads a buyer's balances. One that is not listed is zero. */
  public Map<String, Long> balances(String buyer) {
    return Wire.amounts(get("/balances", Wire.object().put("buyer", buyer)).path("balances"));
  }

  /** Adds to a balance or withdraws from it, and returns what it holds. It needs the admin token. */
  public long grant(String buyer, String id, String balance, long amount) {
    ObjectNode fields = key(buyer, id).put("balance", balance).put("amount", amount);
    return post("/balances/grant", fields).send().path("amount").asLong();
  }

  /** Adds to an item's stock or takes from it, and returns the stock. It needs the admin token. */
  public long restock(String id, String sku, long quantity) {
    ObjectNode fields = Wire.object().put("id", id).put("sku", sku).put("quantity", quantity);
    return post("/restock", fields).send().path("stock").asLong();
  }

  /** Sets how many units of an item are available or held. It needs the admin token. */
  public Item count(String id, String sku, long onHand) {
    return Item.parse(post("/count", Wire.object().put("id", id).put("sku", sku).put("on_hand", onHand)).send());
  }

  /** Returns the feed of this sale's events. See {@link Stockade#events}. */
  public Feed events(String cursor, Event.Kind... kinds) {
    return new Feed(transport, path + "/events", cursor, kinds);
  }

  private static ObjectNode key(String buyer, String id) {
    return Wire.object().put("buyer", buyer).put("id", id);
  }

  private Call post(String route, ObjectNode fields) {
    return transport.post(path + route, fields).inLane(path);
  }

  private JsonNode get(String route, ObjectNode query) {
    return transport.get(path + route, query).inLane(path + route).send();
  }
}
