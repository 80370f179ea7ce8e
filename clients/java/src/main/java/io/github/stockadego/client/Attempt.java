package io.github.stockadego.client;

/** One try of a call. Those of one lane may share a request; one whose lane is null goes alone. */
record Attempt(String method, String path, byte[] body, String lane, long timeoutNanos) {
  int size() {
    return path.length() + body.length;
  }
}
