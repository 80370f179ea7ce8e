package io.github.stockadego.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Makes one scenario's calls. */
final class Player {
  private final Stockade stockade;
  private final String subject;
  private final Sale sale;
  private final Deque<Hold> holds = new ArrayDeque<>();
  private long lastFence;
  private String cursor;
  private JsonNode with;

  Player(Testbed testbed) {
    stockade = testbed.stockade();
    subject = testbed.subject();
    sale = stockade.sale(subject);
  }

  void play() throws Exception {
    JsonNode step = Testbed.control("/next", null);
    while (!step.isEmpty()) {
      with = step.get("with");
      Object outcome;
      try {
        outcome = call(step.get("call").asText());
      } catch (StockadeException e) {
        outcome = e;
      }
      step = Testbed.control("/next", Outcomes.plain(outcome));
    }
  }

  private Object call(String name) throws Exception {
    String buyer = text("buyer");
    String id = text("id");
    return switch (name) {
      case "order" -> sale.order(order(buyer, id));
      case "confirm" -> with.has("payment_id") ? sale.confirm(buyer, id, text("payment_id")) : sale.confirm(buyer, id);
      case "cancel" -> sale.cancel(buyer, id);
      case "repaid" -> sale.repaid(buyer, id);
      case "extend" -> sale.extend(buyer, id, seconds("hold"));
      case "amend" -> sale.amend(terms(new Amendment(buyer, id, number("revision"))));
      case "refund" -> sale.refund(refund(buyer, id));
      case "lookup" -> sale.lookup(buyer, id);
      case "history" -> sale.history(buyer, id);
      case "orders" -> sale.orders(buyer, Wire.constant(text("state"), Order.State.OTHER), null);
      case "items" -> sale.items(Wire.list(with.get("skus"), JsonNode::asText));
      case "balances" -> sale.balances(buyer);
      case "grant" -> sale.grant(buyer, id, text("balance"), number("amount"));
      case "restock" -> sale.restock(id, text("sku"), number("quantity"));
      case "count" -> sale.count(id, text("sku"), number("on_hand"));
      case "next_event" -> nextEvent();
      case "poll" -> feed().poll(Duration.ZERO);
      case "verify_webhook" -> verifyWebhook();
      case "crowd" -> crowd();
      case "acquire" -> acquire();
      case "release" -> done(holds.pop()::close);
      case "await_loss" -> awaitLoss();
      case "take" -> limiter().take(subject, 1, id, seconds("wait"));
      case "peek" -> limiter().peek(subject, number("cost"));
      case "charge" -> limiter().charge(subject, number("cost"), id);
      case "refund_take" -> limiter().refund(subject, id);
      case "reset_limit" -> done(() -> limiter().reset(subject));
      case "add" -> counter().add(subject, number("delta"), id);
      case "get_counter" -> counter().get(subject);
      case "reset_counter" -> counter().reset(subject);
      case "script" -> stockade.script(text("name")).run(Map.of("stock", subject), Map.of("quantity", number("quantity")));
      default -> throw new AssertionError("unknown call " + name);
    };
  }

  private static Object done(Runnable call) {
    call.run();
    return null;
  }

  private String text(String field) {
    return with.path(field).textValue();
  }

  private long number(String field) {
    return with.path(field).asLong();
  }

  private Duration seconds(String field) {
    return Testbed.seconds(with.path(field));
  }

  private <R extends Terms<R>> R terms(R request) {
    with.path("lines").fields().forEachRemaining(each -> request.line(each.getKey(), each.getValue().asLong()));
    with.path("debits").fields().forEachRemaining(each -> request.debit(each.getKey(), each.getValue().asLong()));
    with.path("credits").fields().forEachRemaining(each -> request.credit(each.getKey(), each.getValue().asLong()));
    return request;
  }

  private OrderRequest order(String buyer, String id) {
    OrderRequest request = terms(new OrderRequest(buyer, id));
    with.path("keys").fields().forEachRemaining(each -> request.key(each.getKey(), each.getValue().asText()));
    if (with.has("meta")) {
      request.meta(with.get("meta"));
    }
    return with.has("hold") ? request.hold(seconds("hold")) : request;
  }

  private Refund refund(String buyer, String id) {
    Refund refund = terms(new Refund(buyer, id, text("refund_id")));
    if (with.has("restock")) {
      refund.restock();
    }
    return with.has("all") ? refund.all() : refund;
  }

  private Feed feed() {
    Event.Kind[] kinds = Wire.list(with.get("kinds"), kind -> Wire.constant(kind.asText(), Event.Kind.OTHER))
        .toArray(Event.Kind[]::new);
    return with.has("all_sales") ? stockade.events(cursor, kinds) : sale.events(cursor, kinds);
  }

  /** Goes on from the last call's cursor, in a new feed. Other scenes' sales are passed over. */
  private Event nextEvent() {
    Feed feed = feed();
    for (Event event : feed) {
      if (event.sale().equals(subject)) {
        cursor = feed.cursor();
        return event;
      }
    }
    throw new AssertionError("the feed ended");
  }

  private List<Event> verifyWebhook() {
    List<String> secrets = Wire.list(with.get("secrets"), JsonNode::asText);
    return new WebhookVerifier(secrets.get(0), secrets.stream().skip(1).toArray(String[]::new))
        .verify(name -> with.get("headers").path(name).textValue(), text("body").getBytes(StandardCharsets.UTF_8));
  }

  private Limiter limiter() {
    Limiter limiter = stockade.limiter(text("policy"));
    return with.has("address") ? limiter.withRuleKey("per-address", text("address")) : limiter;
  }

  private Counter counter() {
    return with.has("max") ? stockade.counter("seats").withMax(number("max")) : stockade.counter("seats");
  }

  private Map<String, Integer> crowd() throws Exception {
    List<Callable<String>> buyers = new ArrayList<>();
    for (int number = 0; number < number("buyers"); number++) {
      String buyer = "buyer-" + number;
      String id = "x".repeat(number % 10 == 9 ? with.path("every_tenth_id_bytes").asInt(1) : 1);
      buyers.add(() -> {
        try {
          Order order = sale.order(new OrderRequest(buyer, id).line(text("sku"), 1));
          assertEquals(buyer, order.buyer());
          return Wire.name(order.state());
        } catch (StockadeException e) {
          return e.code();
        }
      });
    }
    ExecutorService threads = Executors.newCachedThreadPool();
    Map<String, Integer> counts = new HashMap<>();
    for (Future<String> outcome : threads.invokeAll(buyers)) {
      counts.merge(outcome.get(), 1, Integer::sum);
    }
    threads.shutdown();
    return counts;
  }

  private Map<String, Boolean> acquire() throws InterruptedException {
    DistributedLock lock = stockade.lock(subject);
    lock = with.has("lease") ? lock.withLease(seconds("lease")) : lock;
    lock = with.has("min_hold") ? lock.withMinHold(seconds("min_hold")) : lock;
    lock = with.has("also") ? lock.also(subject + text("also")) : lock;
    lock = with.has("read") ? lock.forReading() : lock;
    lock = with.has("permits") ? lock.asSemaphore((int) number("permits"), (int) number("weight")) : lock;
    Hold hold = with.has("wait") ? lock.acquire(seconds("wait")) : lock.acquire();
    holds.push(hold);
    assertEquals(hold.fence(), Math.max(hold.fence(subject), hold.fence(subject + with.path("also").asText())));
    long last = lastFence;
    lastFence = hold.fence();
    return Map.of("held", hold.isHeld(), "same_fence", lastFence == last, "higher_fence", lastFence > last);
  }

  private Object awaitLoss() throws InterruptedException {
    Hold hold = holds.pop();
    CountDownLatch lost = new CountDownLatch(1);
    hold.onLost(lost::countDown);
    assertTrue(lost.await(60, TimeUnit.SECONDS));
    assertFalse(hold.isHeld());
    return done(hold::close);
  }
}
