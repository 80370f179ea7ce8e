package io.github.stockadego.client;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Queues attempts while their lane's requests are in flight, so that they share the next one.
 *
 * <p>A batch is answered when its slowest call ends. Lanes keep one sale's trouble from another's calls.
 */
final class Batcher {
  private static final int REQUESTS_PER_LANE = 2;
  private static final int MAX_QUEUED = 20_000;
  private static final int MAX_BATCH_CALLS = 1000;
  /** The server takes 4 MiB, but nginx takes only 1 MiB by default. */
  private static final int MAX_BATCH_BYTES = 900_000;

  private static final class Lane {
    private final Deque<Waiter> queue = new ArrayDeque<>();
    private int senders;
  }

  private record Waiter(Attempt attempt, CompletableFuture<Reply> reply) {}

  private final Servers servers;
  private final Executor threads;
  private final Map<String, Lane> lanes = new HashMap<>();

  Batcher(Servers servers, Executor threads) {
    this.servers = servers;
    this.threads = threads;
  }

  Reply exchange(Attempt attempt) throws InterruptedException {
    if (attempt.lane() == null) {
      return servers.send(List.of(attempt)).get(0);
    }
    Waiter waiter = new Waiter(attempt, new CompletableFuture<>());
    boolean needsSender;
    synchronized (lanes) {
      Lane lane = lanes.computeIfAbsent(attempt.lane(), name -> new Lane());
      if (lane.queue.size() >= MAX_QUEUED) {
        return Reply.missing(MAX_QUEUED + " calls already wait in this client", false);
      }
      lane.queue.add(waiter);
      needsSender = lane.senders < REQUESTS_PER_LANE;
      if (needsSender) {
        lane.senders++;
      }
    }
    if (needsSender) {
      threads.execute(() -> drain(attempt.lane()));
    }
    try {
      return waiter.reply().get(attempt.timeoutNanos(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException | ExecutionException e) {
      return Reply.missing("no answer: " + e, !withdraw(waiter));
    } catch (InterruptedException e) {
      withdraw(waiter);
      throw e;
    }
  }

  private boolean withdraw(Waiter waiter) {
    synchronized (lanes) {
      Lane lane = lanes.get(waiter.attempt().lane());
      return lane != null && lane.queue.remove(waiter);
    }
  }

  private void drain(String lane) {
    for (List<Waiter> batch = take(lane); !batch.isEmpty(); batch = take(lane)) {
      try {
        List<Reply> replies = servers.send(batch.stream().map(Waiter::attempt).toList());
        for (int i = 0; i < batch.size(); i++) {
          batch.get(i).reply().complete(replies.get(i));
        }
      } catch (InterruptedException | RuntimeException e) {
        batch.forEach(waiter -> waiter.reply().completeExceptionally(e));
      }
    }
  }

  /** Returns the next batch. If there is none, the caller is no longer one of the lane's senders. */
  private List<Waiter> take(String name) {
    List<Waiter> batch = new ArrayList<>();
    synchronized (lanes) {
      Lane lane = lanes.get(name);
      int size = 0;
      while (!lane.queue.isEmpty() && batch.size() < MAX_BATCH_CALLS) {
        size += lane.queue.peek().attempt().size();
        if (!batch.isEmpty() && size > MAX_BATCH_BYTES) {
          break;
        }
        batch.add(lane.queue.remove());
      }
      if (batch.isEmpty() && --lane.senders == 0) {
        lanes.remove(name);
      }
    }
    return batch;
  }
}
