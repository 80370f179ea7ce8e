package httplimit_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/httplimit"
)

func Example() {
	var program redistest.Program
	defer program.Close()
	rdb, prefix := redistest.Shared(&program) // your own Redis
	client, err := stockade.New(rdb, stockade.Config{Prefix: prefix})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close(context.Background())

	limiter, err := limit.New(client, limit.Config{Rules: []limit.Rule{{Name: "api", Limit: 60, Window: time.Minute}}})
	if err != nil {
		log.Panic(err)
	}
	limited, err := httplimit.New(limiter, httplimit.Config{TrustedProxies: []string{"10.0.0.0/8"}})
	if err != nil {
		log.Panic(err)
	}

	response := httptest.NewRecorder()
	limited(http.NewServeMux()).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(response.Header().Get("RateLimit-Policy"))
	fmt.Println(response.Header().Get("RateLimit"))
	// Output:
	// "api";q=60;w=60
	// "api";r=59;t=1
}
