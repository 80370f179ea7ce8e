package io.github.stockadego.client;

import java.net.URI;
import java.time.Duration;
import java.util.List;
import javax.net.ssl.SSLContext;

/**
 * A client of one or more Stockade servers. Make one for a process, and share it: concurrent calls share requests.
 *
 * <pre>{@code
 * Stockade stockade = Stockade.builder("http://localhost:8080").build();
 * Order order = stockade.sale("618").order(new OrderRequest("u42", "cart-7").line("phone", 1));
 * }</pre>
 *
 * <p>The methods here ask the server nothing yet. What they return is safe for many threads, except a feed.
 */
public final class Stockade implements AutoCloseable {
  private final Transport transport;
  private final Holders holders = new Holders();

  private Stockade(Builder builder) {
    transport = new Transport(new Servers(builder.urls, builder.token, builder.tls), builder.timeout);
  }

  /** Starts a client of one server, or of several that share the calls and stand in for each other. */
  public static Builder builder(String... urls) {
    return new Builder(List.of(urls));
  }

  /** Returns the sale with this name. */
  public Sale sale(String name) {
    return new Sale(transport, name);
  }

  /** Returns the mutex with this name. Its own methods make the other kinds of lock. */
  public DistributedLock lock(String name) {
    return new DistributedLock(transport, holders, name);
  }

  /** Returns the limit that has this name in the server's file. */
  public Limiter limiter(String policy) {
    return new Limiter(transport, Wire.object().put("policy", policy));
  }

  /** Returns the counter with this name, with no bounds. */
  public Counter counter(String name) {
    return new Counter(transport, name, Wire.object());
  }

  /** Returns the script that has this name in the server's folder. */
  public Script script(String name) {
    return new Script(transport, name);
  }

  /**
   * Returns the feed of all sales' events.
   *
   * @param cursor an earlier feed's, or null for the start
   * @param kinds the kinds to keep, or none for all
   */
  public Feed events(String cursor, Event.Kind... kinds) {
    return new Feed(transport, "/v1/events", cursor, kinds);
  }

  /** Stops the client. Later calls are unavailable, and locks that are still held are lost. */
  @Override
  public void close() {
    transport.close();
  }

  /** A client's settings. */
  public static final class Builder {
    private final List<String> urls;
    private String token = "";
    private Duration timeout = Duration.ofSeconds(30);
    private SSLContext tls;

    private Builder(List<String> urls) {
      if (urls.isEmpty() || !urls.stream().allMatch(Builder::isHttp)) {
        throw new IllegalArgumentException("give one or more URLs with http:// or https:// and a host");
      }
      this.urls = urls;
    }

    private static boolean isHttp(String url) {
      return url.matches("https?://.+") && URI.create(url).getHost() != null;
    }

    /** Sets the bearer token. Null or empty means none. */
    public Builder token(String bearerToken) {
      token = bearerToken == null ? "" : bearerToken.strip();
      // HttpClient would quote a bad header in its exception.
      if (!token.matches("\\p{Print}*")) {
        throw new IllegalArgumentException("the token must be printable ASCII");
      }
      return this;
    }

    /** Sets for how long a call is repeated before it is given up. The default is 30 seconds. */
    public Builder timeout(Duration callTimeout) {
      if (callTimeout.isNegative() || callTimeout.isZero()) {
        throw new IllegalArgumentException("the timeout must be above 0");
      }
      timeout = callTimeout;
      return this;
    }

    /** Sets a private certificate authority, or a client certificate. */
    public Builder sslContext(SSLContext context) {
      tls = context;
      return this;
    }

    /** Returns the client. It connects when it is first used. */
    public Stockade build() {
      return new Stockade(this);
    }
  }
}
