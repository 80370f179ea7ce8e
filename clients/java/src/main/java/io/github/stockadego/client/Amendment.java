package io.github.stockadego.client;

/** Replaces all the lines and amounts of a held order. */
public final class Amendment extends Terms<Amendment> {
  /** Starts an amendment of an order that is at this revision. */
  public Amendment(String buyer, String id, long revision) {
    super(buyer, id);
    fields().put("revision", revision);
  }

  @Override
  Amendment self() {
    return this;
  }
}
