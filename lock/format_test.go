package lock_test

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"testing"
	"time"

	"github.com/stockade-go/stockade/lock"
)

// testdata/format1.json is what the first release stored, at the time where newClocked starts.
func TestLocksOfVersion1Open(t *testing.T) {
	const fence, hour = 1_800_000_000_000_000, time.Hour
	c := newClocked(t, steady)
	text, err := os.ReadFile("testdata/format1.json")
	must(t, err)
	var shards map[string]map[string]string
	must(t, json.Unmarshal(text, &shards))
	for key, fields := range shards {
		must(t, c.rdb.HSet(t.Context(), c.prefix+key, fields).Err())
	}

	holder := func(owner string, mode lock.Mode, permits int, fence int64) lock.Entry {
		return lock.Entry{Owner: owner, Mode: mode, Permits: permits, Fence: fence, ExpiresAfter: hour}
	}
	for name, want := range map[string]lock.State{
		"lone": {Holders: []lock.Entry{holder("a", lock.ModeWrite, 0, fence)}},
		"pool": {Holders: []lock.Entry{holder("a", lock.ModeSemaphore, 3, fence), holder("b", lock.ModeSemaphore, 3, fence+1)}},
		"报表":   {Holders: []lock.Entry{holder("a", lock.ModeRead, 0, fence), holder("b", lock.ModeRead, 0, fence+1)}},
		"queue": {
			Holders: []lock.Entry{holder("a", lock.ModeWrite, 0, fence)},
			Waiters: []lock.Entry{{Owner: "b", Mode: lock.ModeRead, ExpiresAfter: time.Minute}, {Owner: "c", Mode: lock.ModeWrite, ExpiresAfter: time.Minute}},
		},
	} {
		if got := show(t, c.Locker, name); !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}

	c.move(time.Second)
	wantBusy(t, c.Locker, "pool", lock.Permits(3), lock.Weight(2))
	grant(t, c.Locker, "pool", lock.Permits(4), lock.Weight(2), lock.Owner("c"))
	if nested := grant(t, c.Locker, "lone", lock.Owner("a"), lock.HoldID("nested")); nested.Fence != fence {
		t.Errorf("re-entry gave the fence %d", nested.Fence)
	}
	must(t, c.ReleaseHold(t.Context(), "a", "nested", "lone"))
	_, err = c.Renew(t.Context(), "a", 0, "lone", "queue", "pool", "报表")
	must(t, err)
	must(t, c.Release(t.Context(), "a", "lone", "queue", "pool", "报表"))
	c.move(time.Second)
	must(t, c.Release(t.Context(), "b", "queue", "pool", "报表"))
	c.move(time.Second)
	must(t, c.Release(t.Context(), "c", "queue", "pool"))
	if left := shardFields(t, c.rdb, c.prefix); left != 0 {
		t.Errorf("%d fields are left", left)
	}
}

// During an upgrade, processes of the first release must be able to read these.
func TestLocksThatNeedNothingNewStayInVersion1(t *testing.T) {
	c := newClocked(t, steady)
	grant(t, c.Locker, "x", lock.Permits(2))
	grant(t, c.Locker, "x", lock.Permits(5))
	enqueue(t, c.Locker, "x")
	version1 := regexp.MustCompile(`^(1Q\t\d+\t)?(\d+\t){4}[^\t]*\t[^\t]*\t[^\t]*$`)
	fields := c.rdb.HGetAll(t.Context(), keyOf(c.prefix, "x")).Val()
	for field, value := range fields {
		if !version1.MatchString(value) {
			t.Errorf("%q is %q", field, value)
		}
	}
	if len(fields) != 4 {
		t.Errorf("got %q", fields)
	}
}
