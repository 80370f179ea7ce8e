package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.http.HttpResponse;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Collections;
import java.util.List;

/**
 * The answer to an attempt. The status is 0 if none came from Stockade, and the body then says why.
 *
 * @param sendAlone the batch was turned down as a whole, perhaps for another of its calls
 */
record Reply(int status, JsonNode body, Duration retryAfter, boolean sent, boolean sendAlone) {
  static Reply missing(String why, boolean sent) {
    return new Reply(0, Wire.problem(why), Duration.ZERO, sent, false);
  }

  static Reply of(HttpResponse<byte[]> response) {
    int status = response.statusCode();
    JsonNode body = Wire.decode(response.body());
    Duration retryAfter = response.headers().firstValue("Retry-After").map(Reply::parseRetryAfter).orElse(Duration.ZERO);
    if (body.isObject() && (status == 200 || body.has("code"))) {
      return new Reply(status, body, retryAfter, true, false);
    }
    // A proxy answered. Its 4xx means that it kept the request; after anything else, nobody knows.
    boolean kept = status >= 300 && status < 500;
    boolean passing = status == 408 || status == 409 || status == 429;
    JsonNode problem = Wire.problem("HTTP " + status + ", and not from Stockade");
    return new Reply(kept && !passing ? status : 0, problem, retryAfter, !kept, false);
  }

  private static Duration parseRetryAfter(String text) {
    try {
      Duration pause = text.chars().allMatch(Character::isDigit)
          ? Duration.ofSeconds(Integer.parseInt(text))
          : Duration.between(Instant.now(), ZonedDateTime.parse(text, DateTimeFormatter.RFC_1123_DATE_TIME));
      return pause.isNegative() ? Duration.ZERO : pause;
    } catch (NumberFormatException | DateTimeException e) {
      return Duration.ZERO;
    }
  }

  /** Returns what this reply to a batch means for each of its calls. */
  List<Reply> split(int calls) {
    if (status != 200) {
      return Collections.nCopies(calls, new Reply(status, body, retryAfter, sent, isFinal()));
    }
    JsonNode results = body.path("results");
    if (results.size() != calls) {
      return Collections.nCopies(calls, missing(results.size() + " results for " + calls + " calls", true));
    }
    return Wire.list(results, result -> new Reply(
        result.path("status").asInt(), result.path("body"), Duration.ofSeconds(result.path("retry_after").asInt()), true, false));
  }

  boolean isFinal() {
    return status >= 200 && status < 500;
  }

  boolean hadNoEffect() {
    String code = body.path("code").asText();
    return !sent || code.equals("unavailable") || code.equals("overloaded");
  }
}
