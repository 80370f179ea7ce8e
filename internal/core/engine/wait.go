package engine

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/redis/go-redis/v9"
)

// declinedReply matches how servers and proxies say that they lack a command, or deny it.
var declinedReply = regexp.MustCompile(`(?i)^NOPERM|unknown command|not support|unsupported|not allowed|disabled`)

// passingReply matches the troubles that use the same words, but end: a full memory and a full disk.
var passingReply = regexp.MustCompile(`^(OOM|MISCONF) `)

// Declined reports whether err is from a server that works, but will never run that command.
func Declined(err error) bool {
	reply, isReply := errors.AsType[redis.Error](err)
	return isReply && declinedReply.MatchString(reply.Error()) && !passingReply.MatchString(reply.Error())
}

// waitVerdict is what a node said to WAIT.
type waitVerdict struct {
	refusal error // nil if it has the command
	// A refusal is believed only for a while, as an ACL can be mended.
	validUntil instant
}

// waitRefusal returns why writes to the node cannot wait for replicas, if that is known.
func (n *node) waitRefusal() error {
	if verdict := n.wait.Load(); verdict != nil && verdict.refusal != nil && now() < verdict.validUntil {
		return verdict.refusal
	}
	return nil
}

var errWaitDeclined = errors.New("this server has replicas, but does not run WAIT")

// checkWait tries WAIT before the first write that needs it. Afterwards, the write would stand with an unknown outcome.
func (e *Engine) checkWait(n *node) error {
	if verdict := n.wait.Load(); verdict != nil && verdict.refusal == nil {
		return nil
	}
	ctx, release := e.whileConnecting()
	defer release()
	err := n.client.Do(ctx, "wait", 0, 1).Err()
	_, answered := errors.AsType[redis.Error](err)
	switch {
	case err == nil:
		n.wait.Store(&waitVerdict{})
	case Declined(err):
		refusal := fmt.Errorf("%w (%s); allow it, or set Replicas to NoReplicas (--replicas=-1) and accept that a failover "+
			"can forget the last locks, counts, and orders that are not committed", errWaitDeclined, err.Error())
		n.wait.Store(&waitVerdict{refusal: refusal, validUntil: now() + recountAfter})
		return refusal
	case !answered:
		return e.nameConnectTimeout(err)
	}
	return nil // Any other trouble, as of a demoted primary, shows in the script's own reply.
}
