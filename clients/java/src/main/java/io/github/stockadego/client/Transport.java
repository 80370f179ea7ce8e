package io.github.stockadego.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;

/** What the calls of one client share. */
final class Transport {
  private final ExecutorService threads = Executors.newCachedThreadPool(work -> {
    Thread thread = new Thread(work, "stockade");
    thread.setDaemon(true);
    return thread;
  });
  private final Batcher batcher;
  private final Duration timeout;
  private volatile boolean closed;

  Transport(Servers servers, Duration timeout) {
    this.batcher = new Batcher(servers, this::spawn);
    this.timeout = timeout;
  }

  Call get(String path, ObjectNode query) {
    return new Call(this, "GET", path, query).readOnly();
  }

  Call post(String path, ObjectNode fields) {
    return new Call(this, "POST", path, fields);
  }

  Duration timeout() {
    return timeout;
  }

  Reply exchange(Attempt attempt) throws InterruptedException {
    return closed ? Reply.missing("the Stockade client is closed", false) : batcher.exchange(attempt);
  }

  boolean isClosed() {
    return closed;
  }

  /** Runs work in the background. It still runs after a close, so that whoever waits for it is answered. */
  void spawn(Runnable work) {
    try {
      threads.execute(work);
    } catch (RejectedExecutionException e) {
      work.run();
    }
  }

  void close() {
    closed = true;
    threads.shutdown();
  }
}
