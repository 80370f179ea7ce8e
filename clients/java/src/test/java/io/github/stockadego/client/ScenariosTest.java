package io.github.stockadego.client;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Makes the calls of testbed/scenarios.yaml. The testbed takes the other steps, and judges the outcomes. */
class ScenariosTest {
  @TestFactory
  List<DynamicTest> scenarios() throws Exception {
    return Wire.list(Testbed.control("/scenarios", Map.of()), name -> DynamicTest.dynamicTest(name.asText(), () -> {
      try (Testbed testbed = new Testbed(name.asText())) {
        new Player(testbed).play();
      } catch (AssertionError e) {
        throw new AssertionError(name.asText() + ": " + e.getMessage(), e);
      }
    }));
  }
}
