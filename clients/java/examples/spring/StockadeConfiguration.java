package shop;

import io.github.stockadego.client.Sale;
import io.github.stockadego.client.Stockade;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.stereotype.Component;

/** One client for the whole service. Spring closes it at the end. */
@Component
class StockadeConfiguration {
  @Bean
  Stockade stockade(Environment settings) {
    return Stockade.builder(settings.getRequiredProperty("stockade.urls", String[].class))
        .token(settings.getProperty("stockade.token"))
        .build();
  }

  @Bean
  Sale sale(Stockade stockade, Environment settings) {
    return stockade.sale(settings.getRequiredProperty("shop.sale"));
  }
}
