package io.github.stockadego.client;

import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Spells what the client returns or throws as the scenarios do. */
final class Outcomes {
  private Outcomes() {}

  static Object plain(Object value) {
    if (value instanceof Optional<?> optional) {
      return optional.map(Outcomes::plain).orElse(null);
    } else if (value instanceof StockadeException failure) {
      return failure(failure);
    } else if (value instanceof Record fields) {
      return fields(fields);
    } else if (value instanceof Enum<?> constant) {
      return Wire.name(constant);
    } else if (value instanceof List<?> list) {
      return list.stream().map(Outcomes::plain).toList();
    } else if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream().collect(Collectors.toMap(Map.Entry::getKey, entry -> plain(entry.getValue())));
    }
    return value instanceof Instant || value instanceof Duration ? value.toString() : value;
  }

  private static Map<String, Object> failure(StockadeException failure) {
    Map<String, Object> plain = new HashMap<>(Map.of("code", failure.code(), "message", failure.getMessage()));
    plain.put("error", snakeCase(failure.getClass().getSimpleName().replace("Exception", "")));
    if (failure instanceof RefusedException refused) {
      plain.put("code", Wire.name(refused.refusal()));
      refused.name().ifPresent(name -> plain.put("name", name));
      refused.remaining().ifPresent(remaining -> plain.put("remaining", remaining));
      plain.put("short", refused.shortItems());
      refused.revision().ifPresent(revision -> plain.put("revision", revision));
      refused.value().ifPresent(value -> plain.put("value", value));
    }
    return plain;
  }

  private static Map<String, Object> fields(Record value) {
    Map<String, Object> plain = new HashMap<>();
    for (var component : value.getClass().getRecordComponents()) {
      try {
        plain.put(snakeCase(component.getName()), plain(component.getAccessor().invoke(value)));
      } catch (ReflectiveOperationException e) {
        throw new AssertionError(e);
      }
    }
    if (value instanceof Order order) {
      order.expiresAt().ifPresent(end -> plain.put("hold", Duration.between(order.createdAt(), end).toMillis() / 1000.0));
    }
    return plain;
  }

  private static String snakeCase(String name) {
    return name.replaceAll("\\B([A-Z])", "_$1").toLowerCase(Locale.ROOT);
  }
}
