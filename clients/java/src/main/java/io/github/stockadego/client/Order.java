package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * An order as it is now. Read its state: one that is repeated may have expired since.
 *
 * @param lines units by SKU
 * @param debits amounts by balance
 * @param replayed the call had already taken effect, perhaps through its own first attempt
 * @param left the stock left of each line's item; only {@link Sale#order} sets it
 */
public record Order(
    String buyer, String id, State state, Map<String, Long> lines, Map<String, Long> debits, Map<String, Long> credits,
    Optional<Returned> refunded, Optional<JsonNode> meta, Optional<String> paymentId, Instant createdAt,
    Optional<Instant> expiresAt, long revision, boolean replayed, Map<String, Long> left) {

  /** Where an order stands. OTHER is a state that this version does not know. */
  public enum State { HELD, SOLD, CANCELLED, EXPIRED, REFUND_DUE, REFUNDED, REPAID, OTHER }

  /** What one refund, or all of an order's, gave back. */
  public record Returned(Map<String, Long> lines, Map<String, Long> debits, Map<String, Long> credits) {
    static Returned parse(JsonNode body) {
      return new Returned(Wire.lines(body.path("lines")), Wire.amounts(body.path("debits")), Wire.amounts(body.path("credits")));
    }
  }

  /** Some of a sale's orders. The last page has no next. */
  public record Page(List<Order> orders, Optional<String> next) {}

  static Order parse(JsonNode body) {
    return new Order(
        body.path("buyer").asText(),
        body.path("id").asText(),
        Wire.constant(body.path("state").asText(), State.OTHER),
        Wire.lines(body.path("lines")),
        Wire.amounts(body.path("debits")),
        Wire.amounts(body.path("credits")),
        Optional.ofNullable(body.get("refunded")).map(Returned::parse),
        Optional.ofNullable(body.get("meta")),
        Wire.optionalText(body, "payment_id"),
        Wire.instant(body.path("created_at").asText()),
        Wire.optionalText(body, "expires_at").map(Wire::instant),
        body.path("revision").asLong(),
        body.path("replayed").asBoolean(),
        Wire.lines(body.path("left")));
  }
}
