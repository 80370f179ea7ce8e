package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/lua"
)

// scriptCall is a batch on the wire.
type scriptCall struct {
	*redis.Cmd
	script   *lua.Script
	resident *residence // set if the script is called as a Function
	name     scriptName
	keyCount int
	voidAt   instant // from then on the attempt can no longer run
}

// NoRetry keeps go-redis from running the script again after a lost reply.
func (*scriptCall) NoRetry() bool { return true }

// scriptName is the argument that names the script. go-redis marshals it only
// when it writes the command, which tells a failure to connect from a lost reply.
type scriptName struct {
	text    string
	written bool
}

func (n *scriptName) String() string { return n.text }

func (n *scriptName) MarshalBinary() ([]byte, error) {
	n.written = true
	return []byte(n.text), nil
}

// send makes one round trip for batches on one node, and finishes each. It
// returns a failure if the node did not answer.
func (b *Batcher[Req, Res]) send(flight []*batch[Req, Res]) (outage *failure) {
	e, target := b.engine, flight[0].key.node
	if err := e.flights.Enter(); err != nil {
		return finishAll(flight, &failure{cause: err})
	}
	defer e.flights.Leave()
	replicas, err := 0, error(nil)
	for _, batch := range flight {
		if batch.replicate {
			replicas, err = e.replicasToAwait(target)
			break
		}
	}
	if replicas > 0 {
		err = e.checkWait(target)
	}
	if errors.Is(err, errWaitDeclined) {
		// The next attempts of those that need replicas end in Batcher.try, and the others go on.
		finishAll(flight, &failure{cause: err, remedy: retryLater})
		return nil
	} else if err != nil {
		return finishAll(flight, e.react(target, classify(err, false, nil), flight[0].created))
	}

	sentAt := now()
	calls := make([]scriptCall, len(flight))
	commands := make([]redis.Cmder, 0, len(flight)+1)
	for i, batch := range flight {
		if batch.sent = batch.wanted(); len(batch.sent) > 0 {
			if batch.key.asking {
				commands = append(commands, redis.NewStatusCmd(e.life, "asking"))
			}
			b.encode(&calls[i], batch, sentAt, replicas > 0)
			commands = append(commands, &calls[i])
		}
	}
	unreplicated := e.roundTrip(target, commands, replicas)
	receivedAt := now()

	for i, batch := range flight {
		if calls[i].Cmd == nil {
			continue // every caller has left
		}
		failed := b.decode(&calls[i], batch, sentAt, receivedAt)
		if failed == nil && unreplicated != nil {
			failed = &failure{cause: unreplicated, remedy: retryLater, mayHaveRun: true, unreplicated: true}
		}
		var cause error
		if failed == nil {
			e.noteSuccess(target)
		} else {
			cause = e.react(target, failed, batch.created).cause
			if failed.silent {
				outage = failed
			}
		}
		if e.config.OnBatch != nil && (failed == nil || !failed.routine()) {
			e.config.OnBatch(b.op.Name, len(batch.sent), receivedAt-sentAt, cause)
		}
		batch.finish(failed)
	}
	return outage
}

func finishAll[Req, Res any](flight []*batch[Req, Res], failed *failure) *failure {
	for _, batch := range flight {
		batch.finish(failed)
	}
	return failed
}

func (b *Batcher[Req, Res]) encode(call *scriptCall, batch *batch[Req, Res], sentAt instant, awaited bool) {
	e := b.engine
	cmd := Command{
		Resent:      batch.key.resent,
		WaitFollows: awaited && batch.replicate,
		args:        make([]any, commandHead, max(commandHead+12, int(b.lastArgCount.Load()))),
	}
	b.op.Encode(&cmd, batch.sent)
	call.script, call.keyCount = cmd.Script, cmd.keyCount
	cmd.args[0], call.name.text = "evalsha", cmd.Script.SHA
	if batch.sendSource {
		cmd.args[0], call.name.text = "eval", cmd.Script.Source
	} else if call.resident = e.residenceOf(batch.key.node, cmd.Script); call.resident != nil {
		cmd.args[0], call.name.text = "fcall", cmd.Script.Resident().Function
	}
	cmd.args[1], cmd.args[2] = &call.name, cmd.keyCount

	if cmd.Script.Timed {
		life := min(e.attemptLife()<<min(max(batch.lateCount-1, 0), 2), e.socketTimeout())
		if !batch.deadline.IsZero() {
			// A caller that its deadline told "unknown" can then rely on repeating the call.
			life = min(life, time.Until(batch.deadline))
		}
		call.voidAt = sentAt + life
		if e.testClock != nil {
			cmd.Int(-e.testClock().UnixMicro())
		} else {
			cmd.Int(max(batch.key.node.clockOffsetUS.Load()+call.voidAt.Microseconds(), 0))
		}
	}
	b.lastArgCount.Store(int64(len(cmd.args)))
	call.Cmd = redis.NewCmd(e.life, cmd.args...)
}

// roundTrip sends commands, which keep their own errors, on one connection. It
// returns an error if fewer than replicas confirmed their writes.
func (e *Engine) roundTrip(target *node, commands []redis.Cmder, replicas int) error {
	if len(commands) == 0 {
		return nil
	}
	if e.readsReplicas {
		// These connections are READONLY, so a demoted primary would run scripts
		// on its stale copy, and fail their writes, where it should say MOVED.
		commands = slices.Concat([]redis.Cmder{redis.NewStatusCmd(e.life, "readwrite")}, commands, []redis.Cmder{redis.NewStatusCmd(e.life, "readonly")})
	}
	ctx, release := e.whileConnecting()
	defer release()
	if len(commands) == 1 && replicas == 0 {
		_ = target.client.Process(ctx, commands[0])
		return nil
	}
	pipe := target.client.Pipeline()
	_ = pipe.BatchProcess(e.life, commands...)
	if replicas == 0 {
		_, _ = pipe.Exec(ctx)
		return nil
	}
	wait := pipe.Do(e.life, "wait", replicas, e.replicaTimeout().Milliseconds())
	_, _ = pipe.Exec(ctx)
	confirmed, err := wait.Int()
	if Declined(err) {
		target.wait.Store(nil) // It has been taken away since checkWait.
	}
	if err != nil {
		return fmt.Errorf("waiting for replicas: %w", e.nameConnectTimeout(err))
	}
	if confirmed < replicas {
		return fmt.Errorf("%d of %d replicas confirmed the write within %v", confirmed, replicas, e.replicaTimeout())
	}
	return nil
}

var errLate = errors.New("the call kept reaching Redis after its deadline")

func (b *Batcher[Req, Res]) decode(call *scriptCall, batch *batch[Req, Res], sentAt, receivedAt instant) *failure {
	reply, err := call.Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		if serverUS, late := strings.CutPrefix(err.Error(), "LATE "); late && call.script.Timed {
			micros, _ := strconv.ParseInt(serverUS, 10, 64)
			batch.key.node.observeClock(micros, sentAt, receivedAt)
			return &failure{cause: errLate, remedy: retryLonger}
		}
		failed := call.classify(b.engine.nameConnectTimeout(err))
		failed.voidAt = call.voidAt
		if failed.remedy == retryAsking && len(batch.sent) > 1 && call.keyCount > 1 {
			// Redis 6.2 says ASK if any key has moved, so it may be about a neighbour's.
			failed.remedy = retryAlone
		}
		return failed
	}
	if call.script.Enveloped {
		envelope, _ := reply.([]any)
		if len(envelope) == 0 {
			return &failure{cause: BadReply(reply), mayHaveRun: true}
		}
		serverUS, _ := envelope[0].(int64)
		batch.key.node.observeClock(serverUS, sentAt, receivedAt)
		if len(envelope) == 1 {
			return &failure{cause: errLate, remedy: retryLonger}
		}
		reply = envelope[1]
	}
	results := make([]Res, len(batch.sent))
	if err := b.op.Decode(reply, batch.sent, results); err != nil {
		return &failure{cause: err, mayHaveRun: true}
	}
	batch.setResults(results)
	return nil
}
