package io.github.stockadego.client;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Checks webhooks, which are signed as Standard Webhooks specifies. It is safe for many threads. */
public final class WebhookVerifier {
  private static final String ALGORITHM = "HmacSHA256";
  private static final Duration TOLERANCE = Duration.ofMinutes(5);

  private final List<SecretKeySpec> keys;

  /** Accepts requests that were signed with any of these secrets, so that one can be replaced without a gap. */
  public WebhookVerifier(String secret, String... moreSecrets) {
    keys = Stream.concat(Stream.of(secret), Stream.of(moreSecrets)).map(WebhookVerifier::key).toList();
  }

  /**
   * Returns a request's events.
   *
   * @param header looks a header up by its name in lower case, such as {@code request::getHeader}
   * @param body the bytes as they arrived
   * @throws BadSignatureException if the request is not from Stockade, was changed, or is too old
   */
  public List<Event> verify(UnaryOperator<String> header, byte[] body) {
    String id = header.apply("webhook-id");
    String timestamp = header.apply("webhook-timestamp");
    String signatures = header.apply("webhook-signature");
    if (id == null || signatures == null || timestamp == null || !timestamp.matches("\\d{1,12}")) {
      throw new BadSignatureException("a webhook header is missing or malformed");
    }
    Duration age = Duration.between(Instant.ofEpochSecond(Long.parseLong(timestamp)), Instant.now());
    if (age.abs().compareTo(TOLERANCE) > 0) {
      throw new BadSignatureException("the webhook's timestamp is more than 5 minutes from this machine's clock");
    }
    for (SecretKeySpec key : keys) {
      byte[] expected = utf8(sign(key, id + "." + timestamp + ".", body));
      if (Stream.of(signatures.split(" ")).anyMatch(given -> MessageDigest.isEqual(expected, utf8(given)))) {
        return Event.parseAll(Wire.decode(body).path("data"));
      }
    }
    throw new BadSignatureException("the webhook's signature does not match");
  }

  private static String sign(SecretKeySpec key, String start, byte[] body) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(key);
      mac.update(utf8(start));
      return "v1," + Base64.getEncoder().encodeToString(mac.doFinal(body));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every Java platform has " + ALGORITHM, e);
    }
  }

  private static SecretKeySpec key(String secret) {
    try {
      return new SecretKeySpec(Base64.getDecoder().decode(secret.strip().replaceFirst("^whsec_", "")), ALGORITHM);
    } catch (IllegalArgumentException e) {
      // The cause would quote a character of the secret.
      throw new IllegalArgumentException("a webhook's secret must be whsec_ and then base64");
    }
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
