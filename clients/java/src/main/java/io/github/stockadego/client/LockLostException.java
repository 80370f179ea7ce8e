package io.github.stockadego.client;

/** A lock ended before its release, so its work may have overlapped with another holder's. */
public final class LockLostException extends StockadeException {
  LockLostException(String name) {
    super("lock_lost", Wire.problem("the lock \"" + name + "\" was lost"));
  }
}
