package doctor

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/lua"
	_ "github.com/stockade-go/stockade/limit" // its functions are part of the library
	_ "github.com/stockade-go/stockade/lock"  // and so are these
)

const (
	slowScript     = time.Millisecond
	slowLogEntries = 1024
	slowLogAge     = 24 * time.Hour
)

func (p *primary) checkSlowLog(ctx context.Context) {
	entries, err := p.rdb.SlowLogGet(ctx, slowLogEntries).Result()
	if err != nil {
		p.unchecked("slowlog", err)
		return
	}
	var slowest redis.SlowLog
	count := 0
	for _, entry := range entries {
		if scriptName(entry.Args) != "" && entry.Duration > slowScript && time.Since(entry.Time) < slowLogAge {
			if count++; entry.Duration > slowest.Duration {
				slowest = entry
			}
		}
	}
	if count > 0 {
		p.add(Finding{
			Level: Warning, Check: "slowlog",
			Summary: fmt.Sprintf("script calls over %v in the last day: %d; the slowest, %s, took %v", slowScript, count, scriptName(slowest.Args), slowest.Duration),
			Risk:    "Every order waits while a script runs.",
			Fix:     "Find it with SLOWLOG GET, and run stockade script check on it if it is yours. A starved CPU slows any script.",
		})
		return
	}
	setting, _ := p.setting(ctx, "slowlog-log-slower-than")
	microseconds, err := strconv.Atoi(setting)
	switch threshold := time.Duration(microseconds) * time.Microsecond; {
	case err != nil:
		p.ok("slowlog", "no slow script is logged")
	case threshold < 0:
		p.add(Finding{Level: Note, Check: "slowlog", Summary: "not checked: the slow log is off", Fix: "Set slowlog-log-slower-than to 1000."})
	case threshold > slowScript:
		p.ok("slowlog", "no script over %v (set slowlog-log-slower-than to 1000 to see those over %v)", threshold, slowScript)
	default:
		p.ok("slowlog", "no script over %v", slowScript)
	}
}

// scriptName names a script call without its source or arguments, which may hold secrets.
func scriptName(args []string) string {
	if len(args) < 2 {
		return ""
	}
	switch command := strings.ToUpper(args[0]); command {
	case "EVAL", "EVAL_RO":
		return "an " + command
	case "EVALSHA", "EVALSHA_RO", "FCALL", "FCALL_RO":
		return fmt.Sprintf("%s %.60s", command, args[1])
	}
	return ""
}

func (p *primary) checkFunctions(ctx context.Context) {
	installed, err := p.rdb.FunctionList(ctx, redis.FunctionListQuery{LibraryNamePattern: lua.LibraryName, WithCode: true}).Result()
	current, _ := lua.Library()
	switch {
	case redis.HasErrorPrefix(err, "unknown command"):
		p.ok("functions", "this server has none; only FCALL callers need them")
	case err != nil:
		p.unchecked("functions", err)
	case len(installed) == 0:
		p.add(Finding{Level: Note, Check: "functions", Summary: lua.LibraryName + " is not installed; only FCALL callers need it", Fix: "Run: stockade functions load"})
	case installed[0].Code != current.Source:
		p.add(Finding{
			Level: Warning, Check: "functions", Summary: lua.LibraryName + " is from another build of Stockade",
			Risk: "FCALL callers run other code than this program does on the same data.", Fix: "Run: stockade functions load",
		})
	default:
		p.ok("functions", "%s is current", lua.LibraryName)
	}
}
