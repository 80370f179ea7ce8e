package limit

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"
)

// Period is a window that follows the calendar of a time zone.
type Period string

// The calendar periods. A week begins on Monday.
const (
	Hour  Period = "hour"
	Day   Period = "day"
	Week  Period = "week"
	Month Period = "month"
)

// longestPeriod leaves room for changes of the clocks.
var longestPeriod = map[Period]time.Duration{
	Hour: 2 * time.Hour, Day: 27 * time.Hour, Week: 171 * time.Hour, Month: 32 * 24 * time.Hour,
}

// zones holds *time.Location by name, as loading one reads a file.
var zones sync.Map

func (r *rule) checkCalendar() (*time.Location, error) {
	switch {
	case longestPeriod[r.Calendar] == 0:
		return nil, fmt.Errorf("unknown calendar period %q; use %s, %s, %s or %s", r.Calendar, Hour, Day, Week, Month)
	case r.Window != 0:
		return nil, errors.New("give a window or a calendar period, not both")
	case r.Algorithm != FixedWindow:
		return nil, fmt.Errorf("a calendar period needs %s, not %s", FixedWindow, r.Algorithm)
	}
	if zone, known := zones.Load(r.Zone); known {
		return zone.(*time.Location), nil
	}
	// "Local" would differ between processes, and "./UTC" and its like would fill the map.
	zone, err := time.LoadLocation(r.Zone)
	if err != nil || r.Zone == "Local" || r.Zone != "" && !fs.ValidPath(r.Zone) {
		return nil, fmt.Errorf("unknown time zone %q; use an IANA name such as Asia/Shanghai", r.Zone)
	}
	zones.Store(r.Zone, zone)
	return zone, nil
}

// around returns the period that holds t, in t's zone.
func (p Period) around(t time.Time) (begins, ends time.Time) {
	year, month, day := t.Date()
	months, days := 0, 1
	switch p {
	case Hour:
		return hourAround(t)
	case Week:
		day, days = day-(int(t.Weekday())+6)%7, 7
	case Month:
		day, months, days = 1, 1, 0
	case Day:
	}
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	begins, ends = firstInstant(date, t.Location()), firstInstant(date.AddDate(0, months, days), t.Location())
	if !t.Before(ends) {
		// The clocks went back over midnight, and the next period has already begun.
		return p.around(t.Add(3 * time.Hour))
	}
	return begins, ends
}

// hourAround counts an hour that the clocks repeat as two.
func hourAround(t time.Time) (begins, ends time.Time) {
	_, offsetSeconds := t.Zone()
	offset := time.Duration(offsetSeconds) * time.Second
	begins = t.Add(offset).Truncate(time.Hour).Add(-offset)
	ends = begins.Add(time.Hour)
	zoneBegins, zoneEnds := t.ZoneBounds()
	if zoneBegins.After(begins) {
		begins = zoneBegins
	}
	if zoneEnds.After(t) && zoneEnds.Before(ends) {
		ends = zoneEnds
	}
	return begins, ends
}

// firstInstant returns when a date, given as midnight in UTC, begins in a zone.
// time.Date may choose either side where the clocks skip or repeat midnight.
func firstInstant(date time.Time, zone *time.Location) time.Time {
	t := date.Add(-24 * time.Hour).In(zone)
	for {
		_, offsetSeconds := t.Zone()
		midnight := date.Add(-time.Duration(offsetSeconds) * time.Second)
		_, zoneEnds := t.ZoneBounds()
		switch {
		case midnight.Before(t):
			return t
		case !zoneEnds.After(t) || midnight.Before(zoneEnds):
			return midnight
		}
		t = zoneEnds
	}
}
