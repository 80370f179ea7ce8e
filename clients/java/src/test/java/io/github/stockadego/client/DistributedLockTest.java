package io.github.stockadego.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The contract of java.util.concurrent.locks.Lock. */
@Timeout(120)
class DistributedLockTest {
  private final ExecutorService others = Executors.newCachedThreadPool();
  private Testbed testbed;
  private DistributedLock lock;
  private int count;

  @BeforeEach
  void start() throws Exception {
    testbed = new Testbed("");
    lock = testbed.stockade().lock(testbed.subject());
  }

  @AfterEach
  void stop() {
    others.shutdownNow();
    testbed.close();
  }

  @Test
  void keepsThreadsApart() throws Exception {
    Callable<Void> increment = () -> {
      lock.lock();
      try {
        int before = count;
        Thread.sleep(5);
        count = before + 1;
      } finally {
        lock.unlock();
      }
      return null;
    };
    for (Future<Void> each : others.invokeAll(Collections.nCopies(8, increment))) {
      each.get();
    }
    assertEquals(8, count);
  }

  @Test
  void belongsToItsThreadUntilTheLastUnlock() throws Exception {
    lock.lock();
    assertTrue(testbed.stockade().lock(testbed.subject()).tryLock());
    lock.unlock();
    assertTrue(lock.currentHold().isHeld());
    assertFalse(others.submit(() -> lock.tryLock(10, TimeUnit.MILLISECONDS)).get());
    others.submit(() -> assertThrows(IllegalMonitorStateException.class, lock::unlock)).get();
    lock.unlock();
    assertThrows(IllegalMonitorStateException.class, lock::unlock);
    assertTrue(others.submit(() -> lock.tryLock()).get());
  }

  @Test
  void anInterruptedWaiterLeavesTheQueue() throws Exception {
    try (Hold hold = lock.acquire()) {
      CompletableFuture<Thread> waiter = new CompletableFuture<>();
      Future<?> interrupted = others.submit(() -> {
        waiter.complete(Thread.currentThread());
        assertThrows(InterruptedException.class, lock::lockInterruptibly);
      });
      Testbed.control("/step", Map.of("do", "await_waiter"));
      waiter.get().interrupt();
      interrupted.get();
    }
    assertTrue(lock.tryLock(20, TimeUnit.SECONDS));
  }

  @Test
  void lockAndUnlockWorkInAnInterruptedThread() throws Exception {
    Thread.currentThread().interrupt();
    lock.lock();
    lock.unlock();
    assertTrue(Thread.interrupted());
    assertTrue(others.submit(() -> lock.tryLock()).get());
  }
}
