package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** A request, and its attempts until it has an answer. */
final class Call {
  /** The server answers within 16 seconds, so it gives up first. */
  static final long ATTEMPT_TIMEOUT = TimeUnit.SECONDS.toNanos(20);
  static final Duration LONGEST_WAIT = Duration.ofMinutes(5);

  private static final long FIRST_PAUSE = TimeUnit.MILLISECONDS.toNanos(50);
  private static final long LONGEST_PAUSE = TimeUnit.SECONDS.toNanos(1);
  /** An attempt with too little time could only turn "unavailable" into "unknown". */
  private static final long SHORTEST_ATTEMPT = TimeUnit.SECONDS.toNanos(1);
  private static final byte[] NO_BODY = {};

  private final Transport transport;
  private final String method;
  private final String path;
  private final ObjectNode fields;
  private String lane;
  private boolean repeatable = true;
  private boolean readOnly;
  private long waitNanos;
  private long timeout;
  private long attemptTimeout = ATTEMPT_TIMEOUT;
  private boolean inDoubt;

  Call(Transport transport, String method, String path, ObjectNode fields) {
    this.transport = transport;
    this.method = method;
    this.path = path;
    this.fields = fields;
    this.timeout = transport.timeout().toNanos();
  }

  Call inLane(String name) {
    lane = name;
    return this;
  }

  Call repeatable(boolean isSafeToRepeat) {
    repeatable = isSafeToRepeat;
    return this;
  }

  Call readOnly() {
    readOnly = true;
    return this;
  }

  /** Asks the server to wait. That time is added to the timeout. */
  Call waiting(Duration wait) {
    waitNanos = wait.toNanos();
    return this;
  }

  Call within(long timeoutNanos, long attemptTimeoutNanos) {
    timeout = timeoutNanos;
    attemptTimeout = Math.min(ATTEMPT_TIMEOUT, attemptTimeoutNanos);
    return this;
  }

  /** Returns whether an attempt that got no answer may have taken effect. */
  boolean isInDoubt() {
    return inDoubt;
  }

  /** Treats an interrupt as no answer, and leaves the thread interrupted. */
  JsonNode send() {
    try {
      return sendInterruptibly();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw noAnswer(Wire.problem("the thread was interrupted"));
    }
  }

  JsonNode sendInterruptibly() throws InterruptedException {
    long deadline = System.nanoTime() + timeout;
    long waitEnds = System.nanoTime() + waitNanos;
    long shortestAttempt = Math.min(SHORTEST_ATTEMPT, Math.min(timeout, attemptTimeout) / 2);
    for (long backoff = FIRST_PAUSE; ; backoff = Math.min(2 * backoff, LONGEST_PAUSE)) {
      long began = System.nanoTime();
      long wait = Math.max(0, waitEnds - began);
      Reply reply = exchange(attempt(wait, deadline - began));
      if (reply.status() == 200) {
        return reply.body();
      }
      if (reply.sendAlone()) {
        lane = null;
        continue;
      }
      if (reply.isFinal()) {
        throw rejection(reply);
      }

      inDoubt |= !readOnly && !reply.hadNoEffect();
      long now = System.nanoTime();
      deadline += Math.min(wait, now - began);
      long pause = reply.retryAfter().toNanos() + ThreadLocalRandom.current().nextLong(backoff / 2, backoff);
      boolean unsafeToRepeat = inDoubt && !repeatable;
      if (unsafeToRepeat || transport.isClosed() || pause + shortestAttempt > deadline - now) {
        throw noAnswer(reply.body());
      }
      TimeUnit.NANOSECONDS.sleep(pause);
    }
  }

  private Reply exchange(Attempt attempt) throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    try {
      return transport.exchange(attempt);
    } catch (InterruptedException e) {
      inDoubt |= !readOnly;
      throw e;
    }
  }

  private Attempt attempt(long wait, long timeLeft) {
    ObjectNode sent = wait > 0 ? fields.deepCopy().put("wait", Wire.duration(Duration.ofNanos(wait))) : fields;
    String shared = wait > 0 ? null : lane;
    long patience = wait + Math.min(attemptTimeout, timeLeft);
    return method.equals("GET")
        ? new Attempt(method, path + query(sent), NO_BODY, shared, patience)
        : new Attempt(method, path, Wire.encode(sent), shared, patience);
  }

  private static String query(ObjectNode fields) {
    StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
    fields.fieldNames().forEachRemaining(name -> {
      JsonNode value = fields.get(name);
      for (JsonNode each : value.isArray() ? value : List.of(value)) {
        if (!each.isNull()) {
          query.add(name + "=" + Wire.escape(each.asText()));
        }
      }
    });
    return query.toString();
  }

  private StockadeException noAnswer(JsonNode problem) {
    return inDoubt ? new OutcomeUnknownException(problem) : new UnavailableException(problem);
  }

  private StockadeException rejection(Reply reply) {
    if (reply.status() == 409) {
      return new RefusedException(reply.body());
    }
    if (reply.status() == 404 && reply.body().path("code").asText().startsWith("unknown_")) {
      return new NotFoundException(reply.body());
    }
    if (inDoubt) {
      // This attempt was turned away at the door, which says nothing of the earlier one.
      return new OutcomeUnknownException(reply.body());
    }
    boolean denied = reply.status() == 401 || reply.status() == 403;
    return denied ? new AccessDeniedException(reply.body()) : new InvalidException(reply.body());
  }
}
