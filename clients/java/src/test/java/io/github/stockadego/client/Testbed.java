package io.github.stockadego.client;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;

/** One scene of clients/testbed, under which clients/check runs these tests. */
final class Testbed implements AutoCloseable {
  private static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private final JsonNode settings;
  private final Stockade stockade;

  /** Starts the scenario with this name, or with "" an empty one. */
  Testbed(String scenario) throws Exception {
    settings = control("/start", Map.of("name", scenario));
    stockade = Stockade.builder(Wire.JSON.convertValue(settings.get("urls"), String[].class))
        .token(settings.get("token").asText())
        .timeout(seconds(settings.get("timeout")))
        .build();
  }

  static JsonNode control(String route, Object body) throws Exception {
    String url = Objects.requireNonNull(System.getenv("STOCKADE_TESTBED"), "run these tests with clients/check");
    HttpRequest request = HttpRequest.newBuilder(URI.create(url + route))
        .POST(HttpRequest.BodyPublishers.ofByteArray(Wire.JSON.writeValueAsBytes(body))).build();
    HttpResponse<String> response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
    assertEquals(200, response.statusCode(), response.body());
    return Wire.JSON.readTree(response.body());
  }

  static Duration seconds(JsonNode number) {
    return Duration.ofMillis(Math.round(number.asDouble() * 1000));
  }

  Stockade stockade() {
    return stockade;
  }

  String subject() {
    return settings.get("subject").asText();
  }

  @Override
  public void close() {
    stockade.close();
  }
}
