package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;

/** Runs under clients/testbed, whose sale has two phones, and whose policy allows each buyer two attempts. */
class CheckoutControllerTest {
  private MockMvc shop;

  @Test
  void keepsTheThreeAnswersApart() throws Exception {
    JsonNode scene = testbed("/start", "{}");
    try (AnnotationConfigApplicationContext spring = new AnnotationConfigApplicationContext()) {
      spring.getEnvironment().getPropertySources().addFirst(new MapPropertySource("test", Map.of(
          "stockade.urls", scene.get("urls").get(0).asText() + "," + scene.get("urls").get(1).asText(),
          "stockade.token", scene.get("token").asText(),
          "shop.sale", scene.get("subject").asText())));
      spring.register(StockadeConfiguration.class, CheckoutController.class);
      spring.refresh();
      shop = MockMvcBuilders.standaloneSetup(spring.getBean(CheckoutController.class)).build();

      expect("ann", "checkout?sku=phone&units=2", 200, "HELD");
      expect("ann", "checkout?sku=phone&units=2", 200, "HELD");
      assertNotNull(expect("ann", "checkout?sku=phone&units=2", 429, "try_later").getHeader("Retry-After"));
      expect("bob", "checkout?sku=phone&units=1", 409, "Only 0 left.");
      expect("bob", "checkout?sku=tablet&units=1", 400, "unknown_item");
      expect("ann", "cancel", 200, "CANCELLED");
      testbed("/step", "{\"fault\":\"lose_reply\"}");
      expect("cy", "checkout?sku=phone&units=2", 503, "try_later");
      expect("cy", "checkout?sku=phone&units=2", 200, "HELD");
    }
  }

  private MockHttpServletResponse expect(String buyer, String action, int status, String text) throws Exception {
    MockHttpServletResponse response = shop.perform(post("/carts/7/" + action).principal(() -> buyer)).andReturn().getResponse();
    assertEquals(status, response.getStatus(), response.getContentAsString());
    assertTrue(response.getContentAsString().contains(text), response.getContentAsString());
    return response;
  }

  private static JsonNode testbed(String route, String body) throws Exception {
    HttpRequest request = HttpRequest.newBuilder(URI.create(System.getenv("STOCKADE_TESTBED") + route))
        .POST(HttpRequest.BodyPublishers.ofString(body)).build();
    return new ObjectMapper().readTree(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
  }
}
