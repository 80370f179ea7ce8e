package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;

/** The token is missing, wrong or of too small a scope. Nothing happened. */
public final class AccessDeniedException extends StockadeException {
  AccessDeniedException(JsonNode problem) {
    super(problem);
  }
}
