package io.github.stockadego.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * A lock that all of a fleet shares. Waiters are served in order, a holder's lease is renewed in the background, and
 * the thread that holds it can re-enter it.
 *
 * <pre>{@code
 * try (Hold hold = stockade.lock("invoice:9001").acquire()) {
 *   charge(hold.fence());
 * }
 * }</pre>
 *
 * <p>This object is only a description: two that are described alike are the same lock.
 */
public final class DistributedLock implements Lock {
  private static final Duration DEFAULT_LEASE = Duration.ofSeconds(30);
  private static final long FOREVER = Long.MAX_VALUE;

  private final Transport transport;
  private final Holders holders;
  private final ObjectNode terms;
  private final Duration lease;

  DistributedLock(Transport transport, Holders holders, String name) {
    this(transport, holders, Wire.object().put("name", name), DEFAULT_LEASE);
  }

  private DistributedLock(Transport transport, Holders holders, ObjectNode terms, Duration lease) {
    this.transport = transport;
    this.holders = holders;
    this.terms = terms;
    this.lease = lease;
  }

  /** Returns a lock that outlives a dead holder by this long. The default is 30 seconds. */
  public DistributedLock withLease(Duration newLease) {
    if (newLease.isNegative() || newLease.isZero()) {
      throw new IllegalArgumentException("the lease must be above 0");
    }
    return new DistributedLock(transport, holders, terms, newLease);
  }

  /** Returns a lock that is kept for at least this long from its grant, even after a release. */
  public DistributedLock withMinHold(Duration minHold) {
    return with(copy -> copy.put("min_hold", Wire.duration(minHold)));
  }

  /** Returns a lock that takes these names too, all or none. */
  public DistributedLock also(String... names) {
    return with(copy -> Stream.of(names).forEach(copy.withArray("also")::add));
  }

  /** Returns the side of this lock that readers share. */
  public DistributedLock forReading() {
    return with(copy -> copy.put("mode", "read"));
  }

  /** Returns a semaphore of so many permits, of which each holder takes its weight. */
  public DistributedLock asSemaphore(int permits, int weight) {
    return with(copy -> copy.put("permits", permits).put("weight", weight));
  }

  private DistributedLock with(Consumer<ObjectNode> change) {
    ObjectNode copy = terms.deepCopy();
    change.accept(copy);
    return new DistributedLock(transport, holders, copy, lease);
  }

  /** Waits for the lock for as long as it takes. */
  public Hold acquire() throws InterruptedException {
    return acquireWithin(FOREVER);
  }

  /** Waits for the lock, and throws {@link Refusal#LOCK_BUSY} if others still have it after the wait. */
  public Hold acquire(Duration wait) throws InterruptedException {
    return acquireWithin(TimeUnit.NANOSECONDS.convert(wait));
  }

  private Hold acquireWithin(long waitNanos) throws InterruptedException {
    Hold hold = holders.add(owner -> new Hold(transport, holders, terms, lease, owner));
    hold.acquire(Math.max(0, waitNanos));
    return hold;
  }

  /** Returns the current thread's hold, with its fence, for those who use {@link #lock} and {@link #unlock}. */
  public Hold currentHold() {
    return holders.latest(terms).orElseThrow(() -> new IllegalMonitorStateException("this thread does not hold the lock"));
  }

  @Override
  public void lock() {
    uninterruptibly(FOREVER);
  }

  @Override
  public void lockInterruptibly() throws InterruptedException {
    acquire();
  }

  @Override
  public boolean tryLock() {
    return uninterruptibly(0);
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    try {
      acquireWithin(unit.toNanos(time));
      return true;
    } catch (RefusedException e) {
      if (e.refusal() == Refusal.LOCK_BUSY) {
        return false;
      }
      throw e;
    }
  }

  private boolean uninterruptibly(long waitNanos) {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return tryLock(waitNanos, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /**
   * Releases the current thread's latest hold.
   *
   * @throws LockLostException if the lock did not last until now
   */
  @Override
  public void unlock() {
    currentHold().close();
  }

  /** Is not supported. */
  @Override
  public Condition newCondition() {
    throw new UnsupportedOperationException("a distributed lock has no conditions");
  }
}
