package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** A definite no. */
public final class RefusedException extends StockadeException {
  RefusedException(JsonNode problem) {
    super(problem);
  }

  /** Returns why. */
  public Refusal refusal() {
    return Wire.constant(code(), Refusal.OTHER);
  }

  /** Returns the SKU, balance or limit at fault, or the name of a script's refusal. */
  public Optional<String> name() {
    return text("name");
  }

  /** Returns what is left of the stock, allowance, balance or refundable amount. */
  public OptionalLong remaining() {
    return number("remaining");
  }

  /** Returns what is left of every item that is short, by SKU, for {@link Refusal#SOLD_OUT}. */
  public Map<String, Long> shortItems() {
    return Wire.lines(problem().path("short"));
  }

  /** Returns the order's revision now, for {@link Refusal#STALE_REVISION}. */
  public OptionalLong revision() {
    return number("revision");
  }

  /** Returns the order's state, for {@link Refusal#WRONG_STATE}. */
  public Optional<Order.State> state() {
    return text("state").map(state -> Wire.constant(state, Order.State.OTHER));
  }

  /** Returns the counter's value, for {@link Refusal#OUT_OF_BOUNDS}. */
  public OptionalLong value() {
    return number("value");
  }

  /** Returns what the script returned, for {@link Refusal#SCRIPT_REFUSED}. */
  public JsonNode reply() {
    return problem().path("reply");
  }

  /** Returns whether the keys are as they were, for {@link Refusal#SCRIPT_FAILED}. */
  public boolean rolledBack() {
    return problem().path("rolled_back").asBoolean();
  }
}
