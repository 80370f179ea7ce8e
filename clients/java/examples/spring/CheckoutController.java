package shop;

import io.github.stockadego.client.Decision;
import io.github.stockadego.client.InvalidException;
import io.github.stockadego.client.Limiter;
import io.github.stockadego.client.NotFoundException;
import io.github.stockadego.client.Order;
import io.github.stockadego.client.OrderRequest;
import io.github.stockadego.client.OutcomeUnknownException;
import io.github.stockadego.client.RefusedException;
import io.github.stockadego.client.Sale;
import io.github.stockadego.client.Stockade;
import io.github.stockadego.client.StockadeException;
import io.github.stockadego.client.UnavailableException;
import java.security.Principal;
import java.util.Map;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A rate-limited checkout for buyers who have signed in. The cart's id is the order's, so a second click is a replay. */
@RestController
class CheckoutController {
  private final Sale sale;
  private final Limiter attempts;

  CheckoutController(Stockade stockade, Sale sale) {
    this.sale = sale;
    this.attempts = stockade.limiter("api");
  }

  @PostMapping("/carts/{cart}/checkout")
  ResponseEntity<Map<String, String>> checkOut(
      Principal buyer, @PathVariable("cart") String cart, @RequestParam("sku") String sku, @RequestParam("units") long units) {
    Decision decision = attempts.take(buyer.getName());
    if (!decision.allowed()) {
      return tryLater(HttpStatus.TOO_MANY_REQUESTS, decision.retryAfter().toSeconds() + 1);
    }
    return stateOf(sale.order(new OrderRequest(buyer.getName(), cart).line(sku, units)));
  }

  @PostMapping("/carts/{cart}/cancel")
  ResponseEntity<Map<String, String>> cancel(Principal buyer, @PathVariable("cart") String cart) {
    return stateOf(sale.cancel(buyer.getName(), cart));
  }

  @ExceptionHandler
  ResponseEntity<Map<String, String>> refused(RefusedException e) {
    String message = switch (e.refusal()) {
      case SOLD_OUT -> "Only " + e.remaining().orElse(0) + " left.";
      case BUYER_LIMIT -> "You have reached the limit for this item.";
      default -> "This order is not possible.";
    };
    return ResponseEntity.status(HttpStatus.CONFLICT).body(Map.of("code", e.code(), "message", message));
  }

  @ExceptionHandler({InvalidException.class, NotFoundException.class})
  ResponseEntity<Map<String, String>> badRequest(StockadeException e) {
    return ResponseEntity.badRequest().body(Map.of("code", e.code()));
  }

  /** An outage is never "sold out". The buyer tries the same cart again, which is safe whatever has happened. */
  @ExceptionHandler({UnavailableException.class, OutcomeUnknownException.class})
  ResponseEntity<Map<String, String>> noAnswer() {
    return tryLater(HttpStatus.SERVICE_UNAVAILABLE, 1);
  }

  private static ResponseEntity<Map<String, String>> stateOf(Order order) {
    return ResponseEntity.ok(Map.of("state", order.state().name()));
  }

  private static ResponseEntity<Map<String, String>> tryLater(HttpStatus status, long seconds) {
    return ResponseEntity.status(status).header("Retry-After", Long.toString(seconds)).body(Map.of("code", "try_later"));
  }
}
