package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;

/** There is no such sale, item, order, policy or script. Nothing happened. */
public final class NotFoundException extends StockadeException {
  NotFoundException(JsonNode problem) {
    super(problem);
  }
}
