package doctor

import (
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

func TestAManagedServerGetsAdviceThatCanBeFollowed(t *testing.T) {
	t.Parallel()
	server := redistest.StartReplicated(t, 1).Primary
	rdb := redistest.StartManaged(t, server).Client()
	p, advised := admit(t, rdb, stockade.Config{}), admit(t, rdb, stockade.Config{Replicas: stockade.NoReplicas})
	p.expect("replicas", Warning, "set --replicas=-1")
	p.expect("eviction", Note, "through FCALL")
	p.expect("functions", OK, "this server has none")
	advised.apply(sale.RedisOnly)
	p.expect("replicas", Danger, "are refused")
	advised.expect("replicas", Warning, "Keep sales committed")
	if hidesPolicyFromScripts(t.Context(), server.Client()) {
		t.Error("an ordinary server is said to hide its policy")
	}
}
