package grpclimit_test

import (
	"log"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/grpclimit"
)

func ExampleNew() {
	client, err := stockade.New(redis.NewClient(&redis.Options{}), stockade.Config{})
	if err != nil {
		log.Fatal(err)
	}
	limiter, err := limit.New(client, limit.Config{Rules: []limit.Rule{{Name: "api", Limit: 100, Window: time.Minute}}})
	if err != nil {
		log.Fatal(err)
	}
	limited, err := grpclimit.New(limiter, grpclimit.Config{})
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(grpc.ChainUnaryInterceptor(limited.Unary), grpc.ChainStreamInterceptor(limited.Stream))
	defer server.Stop()
}
