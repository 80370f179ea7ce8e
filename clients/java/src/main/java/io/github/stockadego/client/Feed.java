package io.github.stockadego.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/** An endless iterator over committed events, for one thread. After an exception it goes on where it was. */
public final class Feed implements Iterable<Event> {
  /** Below the minute after which proxies commonly give up. */
  private static final Duration POLL_WAIT = Duration.ofSeconds(30);

  private final Transport transport;
  private final String path;
  private final ObjectNode query = Wire.object();
  private final Deque<Event> unread = new ArrayDeque<>();
  private String cursor;
  private String nextPage;

  Feed(Transport transport, String path, String cursor, Event.Kind... kinds) {
    this.transport = transport;
    this.path = path;
    this.cursor = cursor;
    this.nextPage = cursor;
    Arrays.stream(kinds).map(Wire::name).forEach(query.putArray("kind")::add);
  }

  /** Returns where to resume. It never passes an event that you have not been given, but may lag by a page. */
  public String cursor() {
    return cursor;
  }

  /** Returns the next events, or none if there are none within the wait. */
  public List<Event> poll(Duration wait) {
    fill(wait);
    List<Event> events = List.copyOf(unread);
    unread.clear();
    cursor = nextPage;
    return events;
  }

  /** Returns the rest of the feed. Its {@code next} waits for an event. */
  @Override
  public Iterator<Event> iterator() {
    return Stream.generate(this::next).iterator();
  }

  private Event next() {
    while (unread.isEmpty()) {
      cursor = nextPage;
      fill(POLL_WAIT);
    }
    Event event = unread.remove();
    if (unread.isEmpty()) {
      cursor = nextPage;
    }
    return event;
  }

  private void fill(Duration wait) {
    // A page that stops short of the feed's end may have no event of the wanted kinds.
    boolean more = true;
    while (more && unread.isEmpty()) {
      JsonNode page = transport.get(path, query.put("cursor", nextPage)).waiting(wait).send();
      unread.addAll(Event.parseAll(page));
      nextPage = page.path("next").asText();
      more = page.path("more").asBoolean();
    }
  }
}
