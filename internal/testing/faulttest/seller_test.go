package faulttest

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

const sellerVariable = "STOCKADE_TEST_SELLER"

func TestMain(m *testing.M) {
	if settings := os.Getenv(sellerVariable); settings != "" {
		if err := serve(settings); err != nil {
			log.Fatal(err)
		}
		return
	}
	// These tests mostly wait, for elections and leases. The command line can still say otherwise.
	if err := flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0)))); err != nil {
		log.Fatal(err)
	}
	redistest.Main(m)
}

// Shop is what a seller's process serves to the test.
type Shop struct{ sales *sale.Sales }

// Answer is what a buyer was told. The Code of an accepted order is empty.
type Answer struct{ Code, Message string }

func (s Shop) Order(req sale.Request, answer *Answer) error {
	if _, err := s.sales.Order(context.Background(), saleName, req); err != nil {
		*answer = Answer{Code: stockade.Code(err), Message: err.Error()}
	}
	return nil
}

func (s Shop) Delete(name string, _ *bool) error {
	return s.sales.Delete(context.Background(), name, sale.DeleteOptions{})
}

type pipes struct {
	io.ReadCloser
	io.Writer
}

func serve(settings string) error {
	var to connection
	if err := json.Unmarshal([]byte(settings), &to); err != nil {
		return err
	}
	traps := new(Traps)
	app, err := to.open(traps)
	if err != nil {
		return err
	}
	if err := errors.Join(rpc.Register(Shop{app.Sales}), rpc.Register(traps)); err != nil {
		return err
	}
	rpc.ServeConn(pipes{os.Stdin, os.NewFile(3, "answers")})
	return nil
}

// seller is a process of its own that takes orders.
type seller struct {
	*testproc.Process
	t   *testing.T
	rpc *rpc.Client
}

func startSeller(t *testing.T, to connection) *seller {
	t.Helper()
	settings, err := json.Marshal(to)
	must(t, err)
	theirRequests, requests, err := os.Pipe()
	must(t, err)
	answers, theirAnswers, err := os.Pipe()
	must(t, err)

	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), sellerVariable+"="+string(settings))
	cmd.Stdin, cmd.ExtraFiles = theirRequests, []*os.File{theirAnswers}
	logPath := filepath.Join(t.TempDir(), "seller.log")
	process, err := testproc.Start(cmd, logPath)
	must(t, errors.Join(err, theirRequests.Close(), theirAnswers.Close()))

	s := &seller{Process: process, t: t, rpc: rpc.NewClient(pipes{answers, requests})}
	t.Cleanup(func() {
		s.Kill()
		_ = errors.Join(s.rpc.Close(), requests.Close())
		if text, _ := os.ReadFile(logPath); t.Failed() {
			t.Logf("seller %d:\n%s", s.PID(), text[max(0, len(text)-3000):])
		}
	})
	s.release() // It answers once it has opened the ledger.
	return s
}

func (s *seller) order(req sale.Request) (answer Answer) {
	if err := s.rpc.Call("Shop.Order", req, &answer); err != nil {
		return Answer{Code: unknown, Message: "the seller died: " + err.Error()}
	}
	return answer
}

func (s *seller) control(method string, at Point) {
	s.t.Helper()
	must(s.t, s.rpc.Call("Traps."+method, at, new(bool)))
}

// arm makes the seller's next ledger call that reaches a point stop there.
func (s *seller) arm(at Point)  { s.t.Helper(); s.control("Arm", at) }
func (s *seller) awaitTrapped() { s.t.Helper(); s.control("Await", "") }
func (s *seller) release()      { s.t.Helper(); s.control("Release", "") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
