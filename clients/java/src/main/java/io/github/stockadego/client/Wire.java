package io.github.stockadego.client;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The server's spelling of values. */
final class Wire {
  static final ObjectMapper JSON = new ObjectMapper();

  private static final int UTC_MILLIS_LENGTH = "2027-01-01T00:00:00.000Z".length();

  private Wire() {}

  static ObjectNode object() {
    return JSON.createObjectNode();
  }

  static JsonNode problem(String detail) {
    return object().put("detail", detail);
  }

  static byte[] encode(JsonNode value) {
    try {
      return JSON.writeValueAsBytes(value);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
  }

  /** Returns a missing node for what is not JSON. */
  static JsonNode decode(byte[] text) {
    try {
      return JSON.readTree(text);
    } catch (IOException e) {
      return MissingNode.getInstance();
    }
  }

  static String escape(String text) {
    // URLEncoder would write "?" for half of a surrogate pair, and so turn two names into one.
    if (!StandardCharsets.UTF_8.newEncoder().canEncode(text)) {
      throw new IllegalArgumentException("a name is not valid Unicode");
    }
    return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20").replace(".", "%2E");
  }

  static String duration(Duration duration) {
    return duration.plusNanos(999_999).toMillis() + "ms";
  }

  static Instant instant(String text) {
    if (text.length() != UTC_MILLIS_LENGTH || !text.endsWith("Z")) {
      return OffsetDateTime.parse(text).toInstant();
    }
    // Nearly every time has this shape, and the general parser costs more than the rest of an order.
    return OffsetDateTime.of(
        Integer.parseInt(text, 0, 4, 10), Integer.parseInt(text, 5, 7, 10), Integer.parseInt(text, 8, 10, 10),
        Integer.parseInt(text, 11, 13, 10), Integer.parseInt(text, 14, 16, 10), Integer.parseInt(text, 17, 19, 10),
        Integer.parseInt(text, 20, 23, 10) * 1_000_000, ZoneOffset.UTC).toInstant();
  }

  static Optional<String> optionalText(JsonNode parent, String field) {
    return Optional.ofNullable(parent.path(field).textValue());
  }

  static <E extends Enum<E>> E constant(String name, E unknown) {
    try {
      return Enum.valueOf(unknown.getDeclaringClass(), name.toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      return unknown;
    }
  }

  static String name(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  static <T> List<T> list(JsonNode array, Function<JsonNode, T> parse) {
    List<T> parsed = new ArrayList<>(array.size());
    array.forEach(each -> parsed.add(parse.apply(each)));
    return Collections.unmodifiableList(parsed);
  }

  static Map<String, Long> lines(JsonNode array) {
    return numbersByName(array, "sku", "quantity");
  }

  static Map<String, Long> amounts(JsonNode array) {
    return numbersByName(array, "balance", "amount");
  }

  private static Map<String, Long> numbersByName(JsonNode array, String name, String number) {
    if (array.isEmpty()) {
      return Map.of();
    }
    Map<String, Long> numbers = new LinkedHashMap<>();
    array.forEach(each -> numbers.put(each.path(name).asText(), each.path(number).asLong()));
    return Collections.unmodifiableMap(numbers);
  }
}
