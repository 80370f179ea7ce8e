package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Optional;

/** The input is wrong. Nothing happened. */
public final class InvalidException extends StockadeException {
  InvalidException(JsonNode problem) {
    super(problem);
  }

  /** Returns where it is wrong, such as {@code lines[0].quantity}. */
  public Optional<String> field() {
    return text("field");
  }
}
