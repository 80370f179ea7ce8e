package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A script of the server's folder. After a lost reply it is repeated only if its header allows that. */
public final class Script {
  /** What a script returned, and the name that its header gives to that. */
  public record Result(JsonNode value, Optional<String> code) {}

  private final Transport transport;
  private final String name;

  Script(Transport transport, String name) {
    this.transport = transport;
    this.name = name;
  }

  /** Runs the script, with keys and arguments by their names in its header. */
  public Result run(Map<String, ?> keys, Map<String, ?> args) {
    return runWith(keys, args);
  }

  /** Runs the script, with keys and arguments in order. */
  public Result run(List<String> keys, List<?> args) {
    return runWith(keys, args);
  }

  private Result runWith(Object keys, Object args) {
    ObjectNode fields = Wire.object().put("name", name).putPOJO("keys", keys).putPOJO("args", args);
    Call call = transport.post("/v1/scripts/run", fields).inLane("scripts").repeatable(false);
    JsonNode body;
    try {
      body = call.send();
    } catch (OutcomeUnknownException e) {
      if (!isRepeatable()) {
        throw e;
      }
      body = call.repeatable(true).send();
    }
    return new Result(body.path("reply"), Wire.optionalText(body, "code"));
  }

  private boolean isRepeatable() {
    try {
      for (JsonNode script : transport.get("/v1/scripts", Wire.object()).send().path("scripts")) {
        if (script.path("name").asText().equals(name)) {
          return script.path("repeatable").asBoolean();
        }
      }
      return false;
    } catch (StockadeException e) {
      return false;
    }
  }
}
