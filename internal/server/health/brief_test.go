package health_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

func TestABriefMonitorReadsOnlyTheItemsThatAPhaseNeeds(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	client, err := stockade.New(rdb, stockade.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	sales, err := sale.New(client, sale.Config{})
	if err != nil {
		t.Fatal(err)
	}
	const skuBytes = 100
	// Only one item of each has stock: in the sale "0" the last, and in the others the first.
	for number := range 10 {
		items := make([]sale.ItemSpec, health.MaxItems)
		for i := range items {
			items[i].SKU = fmt.Sprintf("%0*d", skuBytes, i)
		}
		if number == 0 {
			items[len(items)-1].Stock = 1
		} else {
			items[0].Stock = 1
		}
		if _, err := sales.Apply(t.Context(), sale.Spec{Name: strconv.Itoa(number), Durability: sale.RedisOnly, Items: items}); err != nil {
			t.Fatal(err)
		}
	}
	bytesSent := func() int {
		sent, err := strconv.Atoi(rdb.InfoMap(t.Context(), "stats").Item("Stats", "total_net_output_bytes"))
		if err != nil {
			t.Fatal(err)
		}
		return sent
	}

	before := bytesSent()
	survey := health.NewMonitor(sales, new(sync.Map)).Brief().Survey()
	if read, allSKUs := bytesSent()-before, 10*health.MaxItems*skuBytes; len(survey.Sales) != 10 || read > allSKUs/2 {
		t.Errorf("%d sales took %d bytes, and all their SKUs have %d", len(survey.Sales), read, allSKUs)
	}
	for _, s := range survey.Sales {
		if s.Phase != health.PhaseOpen {
			t.Errorf("sale %s is %s", s.Name, s.Phase)
		}
	}
}
