package io.github.stockadego.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;

/** A rate limit, by the name of a policy in the server's file. Only a call with an id is repeated after a lost reply. */
public final class Limiter {
  private final Transport transport;
  private final ObjectNode target;

  Limiter(Transport transport, ObjectNode target) {
    this.transport = transport;
    this.target = target;
  }

  /** Returns a limiter in which one of the policy's rules counts under a key of its own. */
  public Limiter withRuleKey(String rule, String key) {
    ObjectNode copy = target.deepCopy();
    (copy.get("rule_keys") instanceof ObjectNode keys ? keys : copy.putObject("rule_keys")).put(rule, key);
    return new Limiter(transport, copy);
  }

  /** Takes one unit. */
  public Decision take(String key) {
    return take(key, 1, null);
  }

  /** Charges every rule if all have room. The id may be null. */
  public Decision take(String key, long cost, String id) {
    return take(key, cost, id, Duration.ZERO);
  }

  /** Takes, and waits for up to 5 minutes for room. */
  public Decision take(String key, long cost, String id, Duration wait) {
    return Decision.parse(counted("take", key, cost, id).waiting(wait).send());
  }

  /** Asks whether a take would pass, and charges nothing. */
  public Decision peek(String key, long cost) {
    return Decision.parse(call("peek", fields(key).put("cost", cost)).readOnly().send());
  }

  /** Counts units that were already used, even past the limit. The id may be null. */
  public Decision charge(String key, long cost, String id) {
    return Decision.parse(counted("charge", key, cost, id).send());
  }

  /** Gives back the take with this id, and returns the most that any rule got back. */
  public long refund(String key, String id) {
    return call("refund", fields(key).put("id", id).put("all", true)).send().path("units").asLong();
  }

  /** Gives back part of the take with this id. */
  public long refund(String key, String id, long units) {
    return call("refund", fields(key).put("id", id).put("units", units)).send().path("units").asLong();
  }

  /** Forgets what a key has taken. It is not repeated, which would forget later takes too. */
  public void reset(String key) {
    call("reset", fields(key)).repeatable(false).send();
  }

  private ObjectNode fields(String key) {
    return target.deepCopy().put("key", key);
  }

  private Call counted(String route, String key, long cost, String id) {
    return call(route, fields(key).put("cost", cost).put("id", id)).repeatable(id != null && !id.isEmpty());
  }

  private Call call(String route, ObjectNode fields) {
    return transport.post("/v1/limits/" + route, fields).inLane("limit " + target.path("policy").asText());
  }
}
