package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;

/** The call may have taken effect. Repeat it with the same ids, or cancel the order. */
public final class OutcomeUnknownException extends StockadeException {
  OutcomeUnknownException(JsonNode problem) {
    super("outcome_unknown", problem);
  }
}
