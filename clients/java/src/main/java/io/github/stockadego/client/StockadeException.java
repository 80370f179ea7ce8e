package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Optional;
import java.util.OptionalLong;

/** The base of this package's exceptions. Only {@link RefusedException} is the server's "no". */
public abstract class StockadeException extends RuntimeException {
  private final String code;
  private final JsonNode problem;

  StockadeException(String code, String message, JsonNode problem) {
    super(message);
    this.code = code;
    this.problem = problem;
  }

  StockadeException(String code, JsonNode problem) {
    this(code, problem.path("detail").asText(), problem);
  }

  StockadeException(JsonNode problem) {
    this(problem.path("code").asText(), problem);
  }

  /** Returns a stable name, such as {@code sold_out}. */
  public String code() {
    return code;
  }

  /** Returns the server's whole answer, if it gave one. */
  public JsonNode problem() {
    return problem;
  }

  Optional<String> text(String field) {
    return Wire.optionalText(problem, field);
  }

  OptionalLong number(String field) {
    return problem.has(field) ? OptionalLong.of(problem.get(field).asLong()) : OptionalLong.empty();
  }
}
