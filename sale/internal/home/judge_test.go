package home

import (
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// facts change a new process that has the right Redis and database, beside running residents.
var facts = map[string]func(*evidence){
	"empty Redis":      func(e *evidence) { e.marker = marker{} },
	"old snapshot":     func(e *evidence) { e.marker.beats, e.marker.age = 10, time.Hour },
	"former home":      func(e *evidence) { e.marker.home, e.marker.beats = "earlier", 10 },
	"later home":       func(e *evidence) { e.marker.home, e.marker.beats = "later", 1100 },
	"no home":          func(e *evidence) { e.home = journal.Home{} },
	"another address":  func(e *evidence) { e.address = "staging:6379/0" },
	"silence":          func(e *evidence) { e.home.Silence = time.Hour },
	"watched":          func(e *evidence) { e.watched = takeOverAfter },
	"heard beats":      func(e *evidence) { e.beatsHeard = beatsBehind + 1 },
	"resident":         func(e *evidence) { e.residentOf = "home" },
	"saw it elsewhere": func(e *evidence) { e.sawHomeElsewhere = true },

	"another instance":     func(e *evidence) { e.database.Instance = "another" },
	"another database":     func(e *evidence) { e.database = journal.Database{Address: "copy", Instance: "another"} },
	"stopped beats":        func(e *evidence) { e.home.Beats = 10 },
	"idle marker":          func(e *evidence) { e.marker.age = time.Hour },
	"saw another database": func(e *evidence) { e.sawOtherDatabase = true },
}

func given(situation string) evidence {
	database := journal.Database{Address: "db", Instance: "original"}
	e := evidence{
		home:    journal.Home{ID: "home", Address: "redis:6379/0", Beats: 100},
		marker:  marker{home: "home", beats: 100, database: database},
		address: "redis:6379/0", database: database,
	}
	for fact := range strings.SplitSeq(situation, ", ") {
		facts[fact](&e)
	}
	return e
}

func TestWhichRedisIsTheHome(t *testing.T) {
	t.Parallel()
	for situation, want := range map[string]verdict{
		"another address":                                join,
		"saw it elsewhere":                               join,
		"empty Redis, no home":                           becomeFirstHome,
		"empty Redis, resident":                          join,
		"empty Redis":                                    keepWatching,
		"empty Redis, heard beats":                       refuse,
		"empty Redis, silence":                           revive,
		"empty Redis, silence, saw it elsewhere":         refuse,
		"empty Redis, silence, another address":          keepWatching,
		"empty Redis, silence, another address, watched": takeOver,
		"empty Redis, another address, watched":          keepWatching,

		"old snapshot, resident":                                   join,
		"old snapshot":                                             keepWatching,
		"old snapshot, heard beats":                                refuse,
		"old snapshot, silence, another address":                   revive,
		"old snapshot, silence, saw it elsewhere":                  revive,
		"old snapshot, silence, saw it elsewhere, another address": refuse,

		"former home, silence, watched": refuse,
		"later home, silence":           restoreRecord,
		"later home, no home":           restoreRecord,
		"later home":                    keepWatching,
		"later home, heard beats":       refuse,
	} {
		if got := judge(given(situation)); got != want {
			t.Errorf("%s: got %q, want %q", situation, got, want)
		}
	}
}

func TestWhichDatabaseIsACopy(t *testing.T) {
	t.Parallel()
	for situation, want := range map[string]bool{
		"stopped beats":                                       false,
		"another database":                                    true,
		"another database, idle marker":                       true,
		"another database, resident":                          false,
		"another database, resident, stopped beats":           true,
		"another database, empty Redis":                       false,
		"another database, empty Redis, saw another database": true,
		"another instance":                                    false,
		"another instance, stopped beats":                     true,
		"another instance, stopped beats, idle marker":        false,
	} {
		if got := given(situation).isCopyOfDatabase(); got != want {
			t.Errorf("%s: got %t", situation, got)
		}
	}
}

func TestOnlyALocalAddressNamesItsMachine(t *testing.T) {
	t.Parallel()
	for addr, want := range map[string]bool{
		"localhost:6379": true, "127.0.0.1:6379": true, "[::1]:6379": true, ":6379": true, "/run/redis.sock": true,
		"redis:6379": false, "192.0.2.1:6379": false,
	} {
		if got := machineOf(addr); (got != "") != want {
			t.Errorf("%s: got %q", addr, got)
		}
	}
}
