package io.github.stockadego.client;

import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.TimeUnit;

/** Reads a body until a deadline. HttpClient's own timeout ends with the headers, so a stall after them would last. */
final class BoundedBody implements HttpResponse.BodySubscriber<byte[]> {
  private final HttpResponse.BodySubscriber<byte[]> bytes = HttpResponse.BodySubscribers.ofByteArray();
  private final CompletableFuture<byte[]> body;

  private BoundedBody(long deadline) {
    body = bytes.getBody().toCompletableFuture().copy().orTimeout(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
  }

  static HttpResponse.BodyHandler<byte[]> until(long deadline) {
    return headers -> new BoundedBody(deadline);
  }

  @Override
  public CompletionStage<byte[]> getBody() {
    return body;
  }

  @Override
  public void onSubscribe(Flow.Subscription subscription) {
    body.exceptionally(failure -> {
      subscription.cancel();
      return null;
    });
    bytes.onSubscribe(subscription);
  }

  @Override
  public void onNext(List<ByteBuffer> buffers) {
    bytes.onNext(buffers);
  }

  @Override
  public void onError(Throwable failure) {
    bytes.onError(failure);
  }

  @Override
  public void onComplete() {
    bytes.onComplete();
  }
}
