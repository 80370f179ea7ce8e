package home

import (
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
)

const (
	// After this much silence a home has no residents, as far as its own Redis is concerned.
	heartbeatTimeout = 3 * BeatInterval
	// Another Redis must itself have watched the silence for this long, since the database may have been down.
	takeOverAfter = 3 * time.Second
	// A marker is stamped just after the ledger, so it may be this many beats behind.
	beatsBehind = 2
)

// memory is what a process has learned from earlier looks.
type memory struct {
	// residentOf is the id of the home that it was last a resident of, or "".
	residentOf string
	// sawHomeElsewhere means that it has seen others keep the home alive elsewhere. It then
	// knows that their silence is a deploy or an outage, and never takes over unasked.
	sawHomeElsewhere bool
	// sawOtherDatabase means that it has seen the marker name another database, which an empty Redis does not disprove.
	sawOtherDatabase bool
}

// evidence is all that a process knows when it decides.
type evidence struct {
	memory
	home   journal.Home // in its database
	marker marker       // in its Redis

	address  string // of its Redis
	database journal.Database

	// It has watched the ledger's heartbeat for so long, and heard so many beats.
	watched    time.Duration
	beatsHeard int64
}

func (e evidence) isResident() bool    { return e.residentOf != "" && e.residentOf == e.home.ID }
func (e evidence) atHomeAddress() bool { return e.address == e.home.Address }
func (e evidence) homeIsSilent() bool  { return e.home.Silence > heartbeatTimeout }

// residentsAreElsewhere holds for a marker that is not current: had they this Redis, they would have stamped it by now.
func (e evidence) residentsAreElsewhere() bool { return e.beatsHeard > beatsBehind }

// verdict is what a process does about its Redis.
type verdict string

const (
	join            verdict = "join"              // it is the home, and in use
	revive          verdict = "revive"            // it is the home, and has no residents
	restoreRecord   verdict = "restore record"    // it is the home, and the ledger was restored to before that
	becomeFirstHome verdict = "become first home" // there is no home yet
	takeOver        verdict = "take over"         // the home is another, and abandoned
	refuse          verdict = "refuse"            // the home is another
	keepWatching    verdict = "keep watching"     // the heartbeat has yet to show which
)

// judge decides whether a process's Redis is the home. The marker gives three cases.
func judge(e evidence) verdict {
	switch e.marker.home {
	case "":
		return judgeUnmarked(e)
	case e.home.ID:
		return judgeMarked(e)
	default:
		return judgeMarkedAsAnother(e)
	}
}

// judgeUnmarked tells a home that has lost its data from a Redis that never was the home.
func judgeUnmarked(e evidence) verdict {
	switch {
	case e.home.ID == "":
		return becomeFirstHome
	case e.isResident():
		return join
	case e.sawHomeElsewhere, e.residentsAreElsewhere():
		return refuse
	case !e.homeIsSilent():
		return keepWatching
	case e.atHomeAddress():
		return revive
	case e.watched < takeOverAfter:
		return keepWatching
	}
	return takeOver
}

// judgeMarked tells the home from an old copy of it. After a failover, such a copy is the home.
func judgeMarked(e evidence) verdict {
	markerIsCurrent := e.marker.beats+beatsBehind >= e.home.Beats
	switch {
	case markerIsCurrent, e.isResident():
		return join
	case e.sawHomeElsewhere && !e.atHomeAddress():
		return refuse
	case e.homeIsSilent():
		return revive
	case e.residentsAreElsewhere():
		return refuse
	}
	return keepWatching
}

// judgeMarkedAsAnother finds out which store is out of date. A later home has more beats.
func judgeMarkedAsAnother(e evidence) verdict {
	isFormerHome := e.marker.beats < e.home.Beats
	switch {
	case isFormerHome:
		return refuse
	case e.home.ID == "", e.homeIsSilent():
		return restoreRecord
	case e.sawHomeElsewhere, e.residentsAreElsewhere():
		return refuse
	}
	return keepWatching
}

// isCopyOfDatabase reports whether the process has another database than the one that the marker names.
func (e evidence) isCopyOfDatabase() bool {
	// A server that restarts or fails over is another instance, but the heartbeat goes on in it. In a copy it stops.
	hasTheHeartbeat := e.marker.home == e.home.ID && e.marker.beats <= e.home.Beats+beatsBehind
	switch {
	case !e.marker.exists():
		return e.sawOtherDatabase
	case e.marker.database.Instance == e.database.Instance:
		return false
	case e.marker.database.Address == e.database.Address:
		return e.marker.inUse() && !hasTheHeartbeat
	}
	followedAFailover := e.isResident() && hasTheHeartbeat
	return !followedAFailover
}
