package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * One committed change to a sale.
 *
 * @param order the order just after the event, for the kinds that concern one
 * @param raw the whole event, with the fields of the other kinds
 */
public record Event(
    String id, String sale, Kind kind, Instant at, Optional<Order> order, Optional<Order.Returned> refund, JsonNode raw) {

  /** What happened. OTHER is a kind that this version does not know. */
  public enum Kind {
    HELD, SOLD, CANCELLED, EXPIRED, REFUND_DUE, REFUNDED, EXTENDED, AMENDED, PAID, REPAID,
    RESTOCKED, COUNTED, GRANTED, APPLIED, PAUSED, RESUMED, ITEMS_CHANGED, DELISTED, OTHER
  }

  static List<Event> parseAll(JsonNode page) {
    return Wire.list(page.path("events"), body -> new Event(
        body.path("id").asText(),
        body.path("sale").asText(),
        Wire.constant(body.path("kind").asText(), Kind.OTHER),
        Wire.instant(body.path("at").asText()),
        Optional.ofNullable(body.get("order")).map(Order::parse),
        Optional.ofNullable(body.get("refund")).map(Order.Returned::parse),
        body));
  }
}
