package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.Optional;

/** A counter with bounds. It has a value for each key. */
public final class Counter {
  /** A counter's value for one key. It expires only if the counter has a time to live. */
  public record Count(long value, Optional<Duration> expiresAfter, boolean replayed) {}

  private final Transport transport;
  private final String name;
  private final ObjectNode rules;

  Counter(Transport transport, String name, ObjectNode rules) {
    this.transport = transport;
    this.name = name;
    this.rules = rules;
  }

  /** Returns a counter that refuses a negative add that would end below this. */
  public Counter withMin(long min) {
    return new Counter(transport, name, rules.deepCopy().put("min", min));
  }

  /** Returns a counter that refuses a positive add that would end above this. */
  public Counter withMax(long max) {
    return new Counter(transport, name, rules.deepCopy().put("max", max));
  }

  /** Returns a counter whose values last this long from their first add. */
  public Counter withTtl(Duration ttl) {
    return new Counter(transport, name, rules.deepCopy().put("ttl", Wire.duration(ttl)));
  }

  /** Adds within the bounds, or throws {@link Refusal#OUT_OF_BOUNDS}. It is not repeated after a lost reply. */
  public Count add(String key, long delta) {
    return add(key, delta, null);
  }

  /** Adds once for this id, so it is repeated after a lost reply. */
  public Count add(String key, long delta, String id) {
    ObjectNode fields = rules.deepCopy().put("delta", delta).put("id", id);
    return send(call("add", key, fields).repeatable(id != null && !id.isEmpty()));
  }

  /** Reads the value. */
  public Count get(String key) {
    return send(call("get", key, Wire.object()).readOnly());
  }

  /** Deletes the value, and returns what it was. It is not repeated, which would delete later adds too. */
  public Count reset(String key) {
    return send(call("reset", key, Wire.object()).repeatable(false));
  }

  private Call call(String route, String key, ObjectNode fields) {
    return transport.post("/v1/counters/" + route, fields.put("name", name).put("key", key)).inLane("counters");
  }

  private static Count send(Call call) {
    JsonNode body = call.send();
    Optional<Duration> expiry = Optional.of(body.path("expires_after_ms").asLong()).filter(ms -> ms > 0).map(Duration::ofMillis);
    return new Count(body.path("value").asLong(), expiry, body.path("replayed").asBoolean());
  }
}
