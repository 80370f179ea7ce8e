package io.github.stockadego.client;

/** Why a call was refused. */
public enum Refusal {
  SOLD_OUT,
  BUYER_LIMIT,
  NOT_STARTED,
  ENDED,
  PAUSED,
  INSUFFICIENT_BALANCE,
  /** The id was used for a different request. */
  ID_CONFLICT,
  CANCELLED,
  /** The hold expired and the order no longer fits. Return the payment. */
  REFUND_DUE,
  /** The order has had another payment. Return this one. */
  ALREADY_PAID,
  STALE_REVISION,
  WRONG_STATE,
  OVER_REFUND,
  LOCK_BUSY,
  /** A holder asked for more than it has, and would wait for itself. */
  LOCK_UPGRADE,
  OUT_OF_BOUNDS,
  SCRIPT_REFUSED,
  SCRIPT_FAILED,
  /** One that this version does not know. {@link RefusedException#code} names it. */
  OTHER
}
