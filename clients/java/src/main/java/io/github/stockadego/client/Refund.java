package io.github.stockadego.client;

/** Gives back the lines and amounts that it lists of a sold order, or all that remains. */
public final class Refund extends Terms<Refund> {
  /** Starts a refund, whose own id is unique for the order. */
  public Refund(String buyer, String id, String refundId) {
    super(buyer, id);
    fields().put("refund_id", refundId);
  }

  /** Gives back all that remains, in place of a list. */
  public Refund all() {
    fields().put("all", true);
    return this;
  }

  /** Puts the units back on sale, and frees the buyer's allowance. */
  public Refund restock() {
    fields().put("restock", true);
    return this;
  }

  @Override
  Refund self() {
    return this;
  }
}
