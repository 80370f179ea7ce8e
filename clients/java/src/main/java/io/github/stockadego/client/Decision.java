package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Optional;

/**
 * A limit's answer.
 *
 * @param remaining the least that any rule has left
 * @param never the cost is more than the rule can ever allow
 * @param outage why Redis did not decide, when the policy's on_outage did
 */
public record Decision(
    boolean allowed, long remaining, Duration retryAfter, Duration resetAfter, Optional<String> refusedBy,
    boolean never, boolean banned, boolean replayed, Optional<String> outage) {

  static Decision parse(JsonNode body) {
    return new Decision(
        body.path("allowed").asBoolean(),
        body.path("remaining").asLong(),
        Duration.ofMillis(body.path("retry_after_ms").asLong()),
        Duration.ofMillis(body.path("reset_after_ms").asLong()),
        Wire.optionalText(body, "refused_by"),
        body.path("never").asBoolean(),
        body.path("banned").asBoolean(),
        body.path("replayed").asBoolean(),
        Wire.optionalText(body, "outage"));
  }
}
