package sale_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

func TestConfirmsOfLargeCartsShareSmallBatches(t *testing.T) {
	t.Parallel()
	const orders, lines, mostInABatch = 100, 100, 4
	var mu sync.Mutex
	largest := 0
	rdb, prefix := redistest.Shared(t)
	s := liveShop(t, rdb, stockade.Config{Prefix: prefix, Timeout: time.Minute, OnBatch: func(op string, size int, _ time.Duration, _ error) {
		mu.Lock()
		defer mu.Unlock()
		if op == "sale.order" {
			largest = max(largest, size)
		}
	}})
	spec, cart := sale.Spec{Hold: time.Hour}, []sale.Line{}
	for i := range lines {
		spec.Items = append(spec.Items, sale.ItemSpec{SKU: fmt.Sprint(i), Stock: orders})
		cart = append(cart, sale.Line{SKU: fmt.Sprint(i), Quantity: 1})
	}
	s.apply(spec)
	for i := range orders {
		must(s.Order(ctx, s.name, sale.Request{Buyer: fmt.Sprint(i), ID: "1", Lines: cart}))(t)
	}
	outcomes := crowd(orders, func(i int) error { return errOf(s.Confirm(ctx, s.name, fmt.Sprint(i), "1")) })
	equal(t, outcomes, map[string]int{"": orders})
	mu.Lock()
	defer mu.Unlock()
	if largest > mostInABatch {
		t.Errorf("a script call had %d carts of %d lines", largest, lines)
	}
}
