package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

/** Gives a thread one owner for as long as it holds any lock, which is what lets it re-enter. */
final class Holders {
  private record Holder(String owner, Deque<Hold> holds) {}

  private final Map<Thread, Holder> holders = new HashMap<>();

  /** Adds a hold of the current thread, which is made for that thread's owner. */
  synchronized Hold add(Function<String, Hold> forOwner) {
    Holder holder = holders.computeIfAbsent(
        Thread.currentThread(), thread -> new Holder(UUID.randomUUID().toString(), new ArrayDeque<>()));
    Hold hold = forOwner.apply(holder.owner());
    holder.holds().push(hold);
    return hold;
  }

  synchronized void remove(Thread thread, Hold hold) {
    Deque<Hold> holds = holders.get(thread).holds();
    holds.remove(hold);
    if (holds.isEmpty()) {
      holders.remove(thread);
    }
  }

  /** Returns the current thread's latest hold that was acquired on these terms. */
  synchronized Optional<Hold> latest(JsonNode terms) {
    return Optional.ofNullable(holders.get(Thread.currentThread()))
        .flatMap(holder -> holder.holds().stream().filter(hold -> hold.terms().equals(terms)).findFirst());
  }
}
