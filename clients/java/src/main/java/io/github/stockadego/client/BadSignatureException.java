package io.github.stockadego.client;

/** A webhook's request is not from Stockade, was changed, or is too old. */
public final class BadSignatureException extends StockadeException {
  BadSignatureException(String message) {
    super("bad_signature", Wire.problem(message));
  }
}
