package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** A lock that you have acquired. It is renewed until it is closed, which any thread may do. */
public final class Hold implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger(Hold.class.getPackageName());

  // As parts of the lease. Its last tenth is the holder's time to stop.
  private static final double RENEW_AFTER = 1 / 3.0;
  private static final double TRUSTED_FOR = 0.9;
  private static final double RENEWAL_ATTEMPT = 0.25;
  /** For a release that nothing depends on, since the lease frees the lock too. */
  private static final long COURTESY_TIMEOUT = TimeUnit.SECONDS.toNanos(2);

  private final Transport transport;
  private final Holders holders;
  private final Thread thread = Thread.currentThread();
  private final ObjectNode terms;
  private final Duration lease;
  private final String owner;
  private final String id = UUID.randomUUID().toString();
  private final AtomicBoolean released = new AtomicBoolean();
  private final CompletableFuture<Void> loss = new CompletableFuture<>();
  private volatile JsonNode grant;
  /** The lease is timed from before the request that started it. */
  private volatile long leaseBegan;
  private volatile boolean lost;
  private volatile CompletableFuture<Void> renewalTimer;

  Hold(Transport transport, Holders holders, ObjectNode terms, Duration lease, String owner) {
    this.transport = transport;
    this.holders = holders;
    this.terms = terms;
    this.lease = lease;
    this.owner = owner;
  }

  /** Returns a number above that of any earlier holder. Have your database refuse a lower one than it has seen. */
  public long fence() {
    return grant.path("fence").asLong();
  }

  /** Returns the fence of one of the lock's several names. */
  public long fence(String name) {
    if (grant.path("fences").has(name)) {
      return grant.path("fences").path(name).asLong();
    }
    if (!name.equals(name())) {
      throw new IllegalArgumentException("\"" + name + "\" is not one of the lock's names");
    }
    return fence();
  }

  /** Returns false once the lock is released or lost. It reads the clock, so it is right even after a long pause. */
  public boolean isHeld() {
    return !released.get() && !isLost();
  }

  /** Throws {@link LockLostException} unless the lock is still held. */
  public void check() {
    if (!isHeld()) {
      throw new LockLostException(name());
    }
  }

  /** Runs an action, such as {@code Thread.currentThread()::interrupt}, as soon as the lock is lost. */
  public void onLost(Runnable action) {
    loss.thenRun(action);
  }

  /**
   * Releases the lock, once. An outage is only logged, as the lease will free the lock.
   *
   * @throws LockLostException if the lock did not last until now
   */
  @Override
  public void close() {
    boolean wasHeld = !isLost();
    if (released.getAndSet(true)) {
      return;
    }
    renewalTimer.cancel(false);
    holders.remove(thread, this);
    long whileItLasts = Math.min(transport.timeout().toNanos(), Math.max(COURTESY_TIMEOUT, timeUntil(1)));
    if (!release(wasHeld ? whileItLasts : COURTESY_TIMEOUT) || !wasHeld) {
      throw new LockLostException(name());
    }
  }

  JsonNode terms() {
    return terms;
  }

  void acquire(long waitNanos) throws InterruptedException {
    long started = System.nanoTime();
    ObjectNode fields = terms.deepCopy().put("owner", owner).put("hold_id", id).put("lease", Wire.duration(lease));
    boolean mayBeGranted = false;
    try {
      do {
        leaseBegan = System.nanoTime();
        long wait = Math.max(0, waitNanos - (leaseBegan - started));
        long longest = Call.LONGEST_WAIT.toNanos();
        Call call = transport.post("/v1/locks/acquire", fields).waiting(Duration.ofNanos(Math.min(wait, longest)));
        try {
          grant = null;
          grant = call.sendInterruptibly();
        } catch (RefusedException e) {
          if (e.refusal() != Refusal.LOCK_BUSY || wait <= longest) {
            throw e;
          }
        } finally {
          mayBeGranted |= grant != null || call.isInDoubt();
        }
      } while (grant == null || !isFresh());
    } catch (InterruptedException | RuntimeException e) {
      holders.remove(thread, this);
      if (mayBeGranted) {
        release(COURTESY_TIMEOUT);
      }
      throw e;
    }
    scheduleRenewal();
  }

  /** After a long wait nothing says how much of the lease is left, so it is renewed first. */
  private boolean isFresh() throws InterruptedException {
    return timeUntil(RENEW_AFTER) > 0 || renew(transport.timeout().toNanos());
  }

  private void scheduleRenewal() {
    renewalTimer = new CompletableFuture<Void>().completeOnTimeout(null, timeUntil(RENEW_AFTER), TimeUnit.NANOSECONDS);
    renewalTimer.thenRunAsync(this::keep, transport::spawn);
  }

  private void keep() {
    try {
      if (isHeld() && renew(timeUntil(TRUSTED_FOR))) {
        scheduleRenewal();
        return;
      }
    } catch (InterruptedException | RuntimeException e) {
      LOG.log(System.Logger.Level.WARNING, "could not renew the lock {0}: {1}", name(), e);
    }
    if (!released.get()) {
      lost = true;
      loss.complete(null);
    }
  }

  /** Returns whether the grant still stood. */
  private boolean renew(long timeout) throws InterruptedException {
    long began = System.nanoTime();
    Call call = transport.post("/v1/locks/renew", target().put("lease", Wire.duration(lease)));
    try {
      JsonNode renewed = call.within(timeout, (long) (RENEWAL_ATTEMPT * lease.toNanos())).sendInterruptibly();
      // Another fence means that the lock was lost, and that a nested hold has acquired it anew.
      if (renewed.path("fence").asLong() != fence()) {
        return false;
      }
    } catch (RefusedException notHeld) {
      return false;
    }
    leaseBegan = began;
    return true;
  }

  /** Returns false if the server says that the hold had already ended. It works in an interrupted thread too. */
  private boolean release(long timeout) {
    boolean interrupted = Thread.interrupted();
    Call call = transport.post("/v1/locks/release", target().put("hold_id", id)).within(timeout, timeout);
    try {
      call.send();
    } catch (RefusedException notHeld) {
      // A repeat is refused when the attempt before it has released the lock.
      return call.isInDoubt();
    } catch (StockadeException e) {
      LOG.log(System.Logger.Level.WARNING, "could not release the lock {0}: {1}", name(), e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    return true;
  }

  private boolean isLost() {
    if (timeUntil(TRUSTED_FOR) <= 0) {
      lost = true;
    }
    return lost;
  }

  private long timeUntil(double partOfLease) {
    return (long) (partOfLease * lease.toNanos()) - (System.nanoTime() - leaseBegan);
  }

  private String name() {
    return terms.path("name").asText();
  }

  private ObjectNode target() {
    return terms.deepCopy().retain("name", "also").put("owner", owner);
  }
}
