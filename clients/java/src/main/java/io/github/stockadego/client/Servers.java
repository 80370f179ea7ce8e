package io.github.stockadego.client;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;

/** Sends requests to the servers in turn, and passes over those that have failed lately. */
final class Servers {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(2);
  private static final long REST_AFTER_FAILURE = TimeUnit.SECONDS.toNanos(30);

  private static final class Server {
    private final String url;
    private volatile long restingUntil = System.nanoTime();

    Server(String url) {
      this.url = url;
    }
  }

  private final List<Server> servers;
  private final String token;
  private final HttpClient http;
  private final AtomicInteger turn = new AtomicInteger(ThreadLocalRandom.current().nextInt());

  Servers(List<String> urls, String token, SSLContext tls) {
    this.servers = urls.stream().map(url -> new Server(url.replaceFirst("/+$", ""))).toList();
    this.token = token;
    HttpClient.Builder builder = HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1).connectTimeout(CONNECT_TIMEOUT);
    this.http = (tls == null ? builder : builder.sslContext(tls)).build();
  }

  /** Makes one request, and returns a reply for each attempt. */
  List<Reply> send(List<Attempt> attempts) throws InterruptedException {
    Server server = choose();
    List<Reply> replies = attempts.size() == 1
        ? List.of(exchange(server, attempts.get(0)))
        : exchange(server, batch(attempts)).split(attempts.size());
    boolean answered = replies.stream().anyMatch(Reply::isFinal);
    server.restingUntil = System.nanoTime() + (answered ? 0 : REST_AFTER_FAILURE);
    return replies;
  }

  private Server choose() {
    long now = System.nanoTime();
    List<Server> healthy = servers.stream().filter(server -> server.restingUntil - now <= 0).toList();
    if (healthy.isEmpty()) {
      return Collections.min(servers, Comparator.comparingLong(server -> server.restingUntil - now));
    }
    return healthy.get(Math.floorMod(turn.getAndIncrement(), healthy.size()));
  }

  private Reply exchange(Server server, Attempt attempt) throws InterruptedException {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(server.url + attempt.path()))
        .timeout(Duration.ofNanos(Math.max(1, attempt.timeoutNanos())));
    if (attempt.body().length > 0) {
      request.header("Content-Type", "application/json").POST(HttpRequest.BodyPublishers.ofByteArray(attempt.body()));
    }
    if (!token.isEmpty()) {
      request.header("Authorization", "Bearer " + token);
    }
    try {
      return Reply.of(http.send(request.build(), BoundedBody.until(System.nanoTime() + attempt.timeoutNanos())));
    } catch (ConnectException | HttpConnectTimeoutException | SSLHandshakeException e) {
      return Reply.missing("no connection: " + e, false);
    } catch (IOException e) {
      return Reply.missing("no answer: " + e, true);
    }
  }

  private static Attempt batch(List<Attempt> attempts) {
    ByteArrayOutputStream body = new ByteArrayOutputStream(256 * attempts.size());
    String before = "{\"calls\":[";
    for (Attempt each : attempts) {
      // Paths are percent-encoded, so they need no escaping.
      String start = before + "{\"method\":\"" + each.method() + "\",\"path\":\"" + each.path() + "\",\"body\":";
      body.writeBytes((each.body().length > 0 ? start : start + "null").getBytes(StandardCharsets.US_ASCII));
      body.writeBytes(each.body());
      before = "},";
    }
    body.writeBytes("}]}".getBytes(StandardCharsets.US_ASCII));
    return new Attempt("POST", "/v1/batch", body.toByteArray(), null, Call.ATTEMPT_TIMEOUT);
  }
}
