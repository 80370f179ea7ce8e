# What every client must do. Each scenario has a sale, a lock and keys of its own, all named $subject. The sale
# has 2 of "phone", 1,000 of "case" and none of "rare", and `sale` changes its spec. `timeout` is the client's.
#
# A step is one of these. Fields that `want` leaves out may have any value, and with no `want` any success will do.
#
#   call, with, want     The client makes this call. A failure is {error: KIND, code: …}.
#   server, with, want   A request straight to the server, as another client or the operator would make.
#   fault, first         What befalls the client's next request that has no fault yet, after the steps in `first`:
#                        none, lose_reply, bad_gateway (served, and answered by a proxy's page), delay (the
#                        connection breaks, and the request arrives at `do: deliver`), hang, stall (in the body),
#                        overloaded (with a Retry-After that must be kept), unauthorized.
#   do, seconds          deliver, crash (the server, and Redis with its data), stop_one or stop_both of the client's
#                        two servers, slow_down, sleep, break_lock, await_waiter (of the lock).
#   requests_at_most     How many requests the client may have made so far.

# Sales

- name: a checkout and its refunds
  steps:
    - {call: grant, with: {buyer: ann, id: top-up, balance: wallet, amount: 100}, want: 100}
    - call: order
      with: {buyer: ann, id: "1", lines: {phone: 1, case: 2}, debits: {wallet: 30}, credits: {points: 3}, meta: {note: "礼物"}}
      want: {buyer: ann, id: "1", state: held, replayed: false, revision: 1, left: {phone: 1}, meta: {note: "礼物"}, hold: 900}
    - {call: confirm, with: {buyer: ann, id: "1", payment_id: pay-1}, want: {state: sold, payment_id: pay-1, debits: {wallet: 30}}}
    - {call: confirm, with: {buyer: ann, id: "1", payment_id: pay-2}, want: {error: refused, code: already_paid}}
    - {call: balances, with: {buyer: ann}, want: {wallet: 70, points: 3}}
    - {call: refund, with: {buyer: ann, id: "1", refund_id: a}, want: {error: invalid}}
    - call: refund
      with: {buyer: ann, id: "1", refund_id: a, lines: {case: 1}, restock: true}
      want: {state: sold, refunded: {lines: {case: 1}}}
    - {call: refund, with: {buyer: ann, id: "1", refund_id: b, lines: {case: 2}}, want: {error: refused, code: over_refund, remaining: 1}}
    - {call: refund, with: {buyer: ann, id: "1", refund_id: c, all: true}, want: {state: refunded}}
    - {call: items, with: {skus: [case, phone, nothing]}, want: {case: {available: 999, sold: 1}, phone: {stock: 2}, nothing: null}}
    - call: history
      with: {buyer: ann, id: "1"}
      want: [{kind: held}, {kind: sold, order: {state: sold}}, {kind: refunded, refund: {lines: {case: 1}}}, {kind: refunded}]

- name: a hold is extended, amended and cancelled
  steps:
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}, hold: 600}, want: {hold: 600}}
    - {call: extend, with: {buyer: ann, id: "1", hold: 1200}, want: {hold: 1200, revision: 2}}
    - {call: amend, with: {buyer: ann, id: "1", revision: 2, lines: {case: 3}}, want: {lines: {case: 3, phone: null}}}
    - {call: amend, with: {buyer: ann, id: "1", revision: 1, lines: {case: 4}}, want: {error: refused, code: stale_revision, revision: 3}}
    - {call: orders, with: {buyer: ann, state: held}, want: {orders: [{id: "1"}], next: null}}
    - {call: cancel, with: {buyer: ann, id: "1"}, want: {state: cancelled}}
    - {call: lookup, with: {buyer: ann, id: "1"}, want: {state: cancelled}}

- name: a payment that comes too late is returned
  steps:
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 2}, hold: 1}}
    - {do: sleep, seconds: 1.1}
    - {call: order, with: {buyer: bob, id: "1", lines: {phone: 2}}}
    - {call: confirm, with: {buyer: ann, id: "1"}, want: {error: refused, code: refund_due}}
    - {call: repaid, with: {buyer: ann, id: "1"}, want: {state: repaid}}

- name: stock is restocked and counted
  steps:
    - {call: restock, with: {id: truck, sku: phone, quantity: 5}, want: 7}
    - {call: count, with: {id: monday, sku: phone, on_hand: 4}, want: {sku: phone, available: 4}}

- name: refusals are typed, and apart from mistakes
  sale: {limits: [{name: per-card, max: 1, by: card, skus: [case]}]}
  steps:
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 3}}, want: {error: refused, code: sold_out, name: phone, remaining: 2, short: {phone: 2}}}
    - {call: order, with: {buyer: ann, id: "1", lines: {case: 2}, keys: {card: visa}}, want: {error: refused, code: buyer_limit, name: per-card}}
    - {call: order, with: {buyer: ann, id: "1", debits: {wallet: 1}}, want: {error: refused, code: insufficient_balance}}
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 0}}, want: {error: invalid}}
    - {call: order, with: {buyer: ann, id: "1", lines: {tablet: 1}}, want: {error: not_found, code: unknown_item}}
    - {call: lookup, with: {buyer: ann, id: "1"}, want: {error: not_found, code: unknown_order}}
    - {fault: unauthorized}
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}, want: {error: access_denied}}
    - {server: POST /v1/sales/$subject/pause}
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}, want: {error: refused, code: paused}}
    - {requests_at_most: 8}

# Retries

- name: lost replies take stock once
  steps:
    - {fault: lose_reply}
    - {fault: bad_gateway}
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}, want: {state: held, replayed: true}}
    - {fault: lose_reply}
    - {call: confirm, with: {buyer: ann, id: "1"}, want: {state: sold, replayed: true}}
    - {call: items, with: {skus: [phone]}, want: {phone: {available: 1, sold: 1}}}

- name: a refused order cannot arrive late
  steps:
    - {fault: delay}
    - {call: order, with: {buyer: ann, id: "1", lines: {rare: 1}}, want: {error: refused, code: sold_out}}
    - &restock {server: POST /v1/sales/$subject/restock, with: {id: truck, sku: rare, quantity: 1}}
    - {do: deliver}
    - {call: items, with: {skus: [rare]}, want: {rare: {available: 1}}}

- name: a late attempt that has sold the order outweighs a refusal
  sale: {hold: null, max_hold: null}
  steps:
    - {fault: delay}
    - {fault: none}
    - {fault: none, first: [*restock, {do: deliver}]}
    - {call: order, with: {buyer: ann, id: "1", lines: {rare: 1}}, want: {state: sold}}

- name: a conflict after a lost reply spares the order that has the id
  steps:
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}}
    - {fault: lose_reply}
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 2}}, want: {error: refused, code: id_conflict}}
    - {call: lookup, with: {buyer: ann, id: "1"}, want: {state: held}}

- name: a rejected token after a lost reply leaves the outcome unknown
  steps:
    - {fault: lose_reply}
    - {fault: unauthorized}
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}, want: {error: outcome_unknown}}

- name: Retry-After is kept
  steps:
    - {fault: overloaded}
    - {call: add, with: {delta: 1}, want: {value: 1}}

- name: calls move to the other server
  steps:
    - {do: stop_one}
    - {call: add, with: {delta: 1}, want: {value: 1}}
    - {call: add, with: {delta: 1}, want: {value: 2}}
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}, want: {state: held, replayed: false}}

- name: with no server a call is unavailable
  timeout: 2
  steps:
    - {do: stop_both}
    - {call: take, with: {policy: api, wait: 1}, want: {error: unavailable}}

- name: with no answer the outcome is unknown
  timeout: 1.5
  steps:
    - {fault: stall}
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}, want: {error: outcome_unknown}}

- name: an order outlasts a restart that empties Redis
  steps:
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}, want: {state: held}}
    - {fault: lose_reply}
    - {fault: none, first: [{do: crash}]}
    - {call: order, with: {buyer: bob, id: "1", lines: {phone: 1}}, want: {state: held, replayed: true}}
    - {call: confirm, with: {buyer: ann, id: "1"}, want: {state: sold}}
    - {call: order, with: {buyer: cy, id: "1", lines: {phone: 1}}, want: {error: refused, code: sold_out}}

# Batches. A crowd is so many buyers who order one unit at once. Each must get its own order.

- name: a crowd shares requests
  steps:
    - {do: slow_down, seconds: 0.2}
    - {call: crowd, with: {buyers: 100, sku: phone}, want: {held: 2, sold_out: 98}}
    - {requests_at_most: 50}

- name: a batch whose reply is lost counts once
  steps:
    - {do: slow_down, seconds: 0.1}
    - {fault: none}
    - {fault: lose_reply}
    - {fault: lose_reply}
    - {fault: bad_gateway}
    - {call: crowd, with: {buyers: 100, sku: case}, want: {held: 100}}
    - {call: items, with: {skus: [case]}, want: {case: {held: 100}}}

- name: a bad call fails no other
  steps:
    - {do: slow_down, seconds: 0.1}
    - {call: crowd, with: {buyers: 30, sku: case, every_tenth_id_bytes: 9000}, want: {held: 27, invalid: 3}}

# Locks. `release` leaves the latest block, and `await_loss` leaves it when the client says that the lock is lost.

- name: a nested hold is not freed by its first release
  steps:
    - {call: acquire, want: {held: true}}
    - {call: acquire, with: {wait: 0}, want: {held: true, same_fence: true}}
    - {call: release}
    - &rival_is_refused {server: POST /v1/locks/acquire, with: {name: $subject, owner: rival}, want: {code: lock_busy}}
    - {call: release}
    - &rival_acquires {server: POST /v1/locks/acquire, with: {name: $subject, owner: rival}}
    - {call: acquire, with: {wait: 0.1}, want: {error: refused, code: lock_busy}}

- name: a lock's lost replies are repeated
  steps:
    - {fault: lose_reply}
    - {call: acquire, with: {wait: 0}, want: {held: true}}
    - {fault: lose_reply}
    - {call: release}
    - {call: acquire, want: {higher_fence: true}}
    - {call: release}
    - *rival_acquires

- name: a lock is renewed past its lease, through a server that hangs
  steps:
    - {call: acquire, with: {lease: 7}}
    - {fault: hang}
    - {do: sleep, seconds: 7.1}
    - *rival_is_refused
    - {call: release}

- name: a long wait ends in a fresh grant
  steps:
    - {server: POST /v1/locks/acquire, with: {name: $subject, owner: rival, lease: 2500ms}}
    - {call: acquire, with: {lease: 6}, want: {held: true}}
    - {call: release}

- name: a holder hears that its lock was broken
  steps:
    - {call: acquire, with: {lease: 2}}
    - {do: break_lock}
    - {call: await_loss, want: {error: lock_lost}}

- name: a holder that reaches no server gives its lock up
  steps:
    - {call: acquire, with: {lease: 2}}
    - {do: stop_both}
    - {call: await_loss, want: {error: lock_lost}}

- name: a release reports a loss that no renewal has seen
  steps:
    - {call: acquire}
    - {do: break_lock}
    - *rival_acquires
    - {call: release, want: {error: lock_lost}}
    - {server: "GET /v1/locks/show?name=$subject", want: {holders: [{owner: rival}]}}

- name: an acquire that fails in doubt leaves nothing behind
  steps:
    - {fault: lose_reply}
    - {fault: unauthorized}
    - {call: acquire, want: {error: outcome_unknown}}
    - *rival_acquires

- name: readers share a lock, and cannot upgrade
  steps:
    - {server: POST /v1/locks/acquire, with: {name: $subject, owner: rival, mode: read}}
    - {call: acquire, with: {read: true, wait: 0}}
    - {call: acquire, with: {wait: 0}, want: {error: refused, code: lock_upgrade}}
    - {call: release}

- name: a semaphore counts weights
  steps:
    - {server: POST /v1/locks/acquire, with: {name: $subject, owner: rival, permits: 3, weight: 2}}
    - {call: acquire, with: {permits: 3, weight: 2, wait: 0}, want: {error: refused, code: lock_busy}}
    - {call: acquire, with: {permits: 3, weight: 1, wait: 0}}
    - {call: release}

- name: several names are taken together, and kept for their least time
  steps:
    - {call: acquire, with: {also: "-2", min_hold: 600}}
    - {call: release}
    - *rival_is_refused

# Events. `next_event` and `poll` go on from the last `next_event`. `verify_webhook` is given the server's real
# request for the sale's first sold order, with what `spoil` names changed.

- name: a feed waits for its kinds, and resumes from its cursor
  steps:
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}}
    - {call: poll, with: {kinds: [sold]}, want: []}
    - {call: poll, with: {kinds: []}, want: [{kind: applied}, {kind: held}]}
    - {fault: none, first: [{server: POST /v1/sales/$subject/orders/confirm, with: {buyer: ann, id: "1"}}]}
    - {call: next_event, with: {kinds: [sold, cancelled]}, want: {kind: sold, order: {buyer: ann, lines: {phone: 1}}}}
    - {call: cancel, with: {buyer: bob, id: "1"}}
    - {fault: lose_reply}
    - {call: next_event, with: {kinds: [sold, cancelled]}, want: {kind: cancelled, order: {buyer: bob}}}
    - {call: poll, with: {kinds: [sold, cancelled]}, want: []}

- name: one feed covers all sales
  steps:
    - {server: POST /v1/sales/$subject/pause}
    - {call: next_event, with: {kinds: [paused], all_sales: true}, want: {kind: paused, order: null}}

- name: only the server's own webhooks pass
  sale: {hold: null, max_hold: null}
  steps:
    - {call: order, with: {buyer: ann, id: "1", lines: {phone: 1}}}
    - {call: verify_webhook, want: [{kind: sold, order: {buyer: ann}}]}
    - {call: verify_webhook, with: {spoil: one_of_two_secrets}, want: [{kind: sold}]}
    - {call: verify_webhook, with: {spoil: one_of_two_signatures}, want: [{kind: sold}]}
    - {call: verify_webhook, with: {spoil: secret}, want: &rejected {error: bad_signature}}
    - {call: verify_webhook, with: {spoil: body}, want: *rejected}
    - {call: verify_webhook, with: {spoil: webhook-id}, want: *rejected}
    - {call: verify_webhook, with: {spoil: webhook-timestamp}, want: *rejected}
    - {call: verify_webhook, with: {spoil: webhook-signature}, want: *rejected}
    - {call: verify_webhook, with: {spoil: headers}, want: *rejected}
    - {call: verify_webhook, with: {spoil: age}, want: *rejected}

# Limits, counters and scripts

- name: a limit by its policy's name
  steps:
    - {fault: lose_reply}
    - {call: take, with: {policy: api, id: a}, want: {allowed: true, replayed: true, remaining: 1}}
    - {fault: lose_reply}
    - {call: take, with: {policy: api}, want: {error: outcome_unknown}}
    - {call: take, with: {policy: api}, want: {allowed: false, refused_by: api, never: false}}
    - {call: refund_take, with: {policy: api, id: a}, want: 1}
    - {fault: lose_reply}
    - {call: peek, with: {policy: api, cost: 3}, want: {allowed: false, never: true}}
    - {call: reset_limit, with: {policy: api}}
    - {call: charge, with: {policy: api, cost: 2}, want: {remaining: 0}}
    - {call: take, with: {policy: login, address: $subject}, want: {allowed: true}}
    - {call: take, with: {policy: login, address: $subject}, want: {allowed: false, refused_by: per-address}}
    - {call: take, with: {policy: missing}, want: {error: not_found, code: unknown_policy}}

- name: a counter within its bounds
  steps:
    - {fault: lose_reply}
    - {call: add, with: {delta: 2, id: a, max: 3}, want: {value: 2, replayed: true, expires_after: null}}
    - {call: add, with: {delta: 2, max: 3}, want: {error: refused, code: out_of_bounds, value: 2}}
    - {fault: lose_reply}
    - {call: add, with: {delta: 1}, want: {error: outcome_unknown}}
    - {call: reset_counter, want: {value: 3}}
    - {call: get_counter, want: {value: 0}}

- name: a script is repeated only if its header allows that
  steps:
    - {fault: lose_reply}
    - {call: script, with: {name: fill, quantity: 5}, want: {value: 5}}
    - {fault: lose_reply}
    - {call: script, with: {name: take, quantity: 2}, want: {error: outcome_unknown}}
    - {call: script, with: {name: take, quantity: 4}, want: {error: refused, code: script_refused, name: sold_out}}
    - {call: script, with: {name: take, quantity: 1}, want: {value: 2}}
