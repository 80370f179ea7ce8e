package httpapi

import (
	"testing"
	"testing/fstest"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestScriptsRunByName(t *testing.T) {
	t.Parallel()
	const run = "POST /v1/scripts/run"
	rdb := redistest.Start(t).Client()
	in := startOn(t, rdb, "", Config{Scripts: fstest.MapFS{
		"stock/take.lua": {Data: []byte(`-- @key stock
-- @arg quantity integer
-- @refusal -1 sold_out
local left = redis.call('DECRBY', KEYS[1], ARGV[1])
return left < 0 and -1 or left`)},
		"broken.lua": {Data: []byte("redis.call('DEL', KEYS[1])\nerror('no')")},
	}})
	rdb.Set(t.Context(), "phones", 5, 0)
	in.expect("GET /v1/scripts", "", 200, `{"scripts":[{"name":"broken"},{"name":"stock/take","args":[{"name":"quantity","type":"integer"}],"refusals":["sold_out"],"repeatable":false}]}`)

	in.expect(run, `{"name":"stock/take","keys":{"stock":"phones"},"args":{"quantity":2}}`, 200, `{"reply":3}`)
	in.expect(run, `{"name":"stock/take","keys":["phones"],"args":[4]}`, 409, `{"code":"script_refused","name":"sold_out","reply":-1}`)
	in.expect(run, `{"name":"broken","keys":["phones"]}`, 409, `{"code":"script_failed","rolled_back":true,"detail":"broken.lua:2: no"}`)
	in.expect(run, `{"name":"stock/take","keys":["phones"],"args":["2"]}`, 422, `{"code":"invalid"}`)
	in.expect(run, `{"name":"stock/take","keys":["phones"],"args":[1.5]}`, 422, `{"code":"invalid"}`)
	in.expect(run, `{"name":"stock/take","keys":{"stock":"stockade:sale:{618}"},"args":[1]}`, 422, `{"field":"keys"}`)
	in.expect(run, `{"name":"return 1"}`, 404, `{"code":"unknown_script"}`)
	in.expect(run, `{"name":"broken","source":"return 1"}`, 422, `{"field":"source"}`)
	in.expect("POST /v1/batch", batchOf(callOf(run, `{"name":"stock/take","keys":["phones"],"args":[1]}`)), 200, `{"results":[{"body":{"reply":2}}]}`)

	if err := in.Reload(Config{}); err != nil {
		t.Fatal(err)
	}
	in.expect("GET /v1/scripts", "", 200, `{"scripts":[]}`)
}
