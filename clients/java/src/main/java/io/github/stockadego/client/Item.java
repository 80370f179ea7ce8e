package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;

/** An item's counts. */
public record Item(String sku, long stock, long available, long held, long sold, boolean delisted) {
  static Item parse(JsonNode body) {
    return new Item(
        body.path("sku").asText(), body.path("stock").asLong(), body.path("available").asLong(),
        body.path("held").asLong(), body.path("sold").asLong(), body.path("delisted").asBoolean());
  }
}
