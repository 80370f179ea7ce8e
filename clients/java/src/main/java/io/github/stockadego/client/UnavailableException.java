package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Optional;

/** No server could take the call in time. Nothing happened. */
public final class UnavailableException extends StockadeException {
  UnavailableException(JsonNode problem) {
    super("unavailable", problem);
  }

  /** Returns the server's stable name for the cause, such as {@code out_of_memory}. */
  public Optional<String> reason() {
    return text("reason");
  }
}
