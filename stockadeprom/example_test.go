package stockadeprom_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/stockadeprom"
)

func Example() {
	ctx := context.Background()
	var servers redistest.Program // stands for your own Redis
	defer servers.Close()

	collector := stockadeprom.New()
	client := must(stockade.New(redistest.Start(&servers).Client(), stockade.Config{OnBatch: collector.OnBatch}))
	defer client.Close(ctx)
	sales := must(sale.New(client, sale.Config{OnOrder: collector.OnOrder}))
	collector.Watch(sales)
	registry := prometheus.NewPedanticRegistry() // or prometheus.DefaultRegisterer
	registry.MustRegister(collector)

	must(sales.Apply(ctx, sale.Spec{Name: "618", Durability: sale.RedisOnly, Items: []sale.ItemSpec{{SKU: "phone", Stock: 1}}}))
	must(sales.Order(ctx, "618", sale.Request{Buyer: "u42", ID: "cart-7", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}}))

	scrape := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	some := regexp.MustCompile(`(?m)^stockade_(health|orders_total|sale_phase|batch_size_count\{op="sale.order").*`)
	for _, line := range some.FindAllString(scrape.Body.String(), -1) {
		fmt.Println(line)
	}
	// Output:
	// stockade_batch_size_count{op="sale.order"} 1
	// stockade_health{cause="",state="ok"} 1
	// stockade_orders_total{outcome="accepted",sale="618"} 1
	// stockade_sale_phase{phase="sold_out",sale="618"} 1
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
