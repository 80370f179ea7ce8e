package io.github.stockadego.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class StockadeTest {
  @Test
  void refusesBadSettingsWithoutQuotingTheToken() {
    assertThrows(IllegalArgumentException.class, Stockade::builder);
    assertThrows(IllegalArgumentException.class, () -> Stockade.builder("localhost:8080"));
    Stockade.Builder builder = Stockade.builder("http://localhost:8080");
    assertThrows(IllegalArgumentException.class, () -> builder.timeout(Duration.ZERO));
    assertFalse(assertThrows(IllegalArgumentException.class, () -> builder.token("hunter2\nx")).getMessage().contains("hunter2"));
  }

  @Test
  void anInterruptedOrClosedCallIsUnavailable() throws Exception {
    try (Testbed testbed = new Testbed("")) {
      Counter counter = testbed.stockade().counter("seats");
      Thread.currentThread().interrupt();
      assertThrows(UnavailableException.class, () -> counter.add(testbed.subject(), 1));
      assertTrue(Thread.interrupted());
      assertEquals(0, counter.get(testbed.subject()).value());
      testbed.stockade().close();
      assertThrows(UnavailableException.class, () -> counter.add(testbed.subject(), 1));
    }
  }

  @Test
  void readsTimesWithAnyFraction() {
    for (String time : List.of("2027-06-18T01:02:03Z", "2027-06-18T01:02:03.4Z", "2027-06-18T01:02:03.456Z")) {
      assertEquals(Instant.parse(time), Wire.instant(time));
    }
  }
}
