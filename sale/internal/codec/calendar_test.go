package codec_test

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

func TestMain(m *testing.M) { redistest.Main(m) }

// These have half and quarter hours, days that start at 01:00 or repeat their last hour,
// summer time of 30 minutes or two hours or in winter, and both sides of the date line.
var zones = []string{
	"UTC", "Asia/Shanghai", "Asia/Kolkata", "Asia/Kathmandu", "Asia/Tehran", "Asia/Beirut", "Asia/Gaza", "Asia/Almaty",
	"Europe/London", "Europe/Dublin", "Europe/Berlin", "Africa/Casablanca", "Africa/Cairo", "Atlantic/Azores", "Antarctica/Troll",
	"America/New_York", "America/St_Johns", "America/Havana", "America/Santiago", "America/Asuncion", "America/Nuuk",
	"Australia/Lord_Howe", "Pacific/Chatham", "Pacific/Apia", "Pacific/Kiritimati", "Pacific/Pago_Pago",
}

// hardTimes are on both sides of each change of offset, each month's start and some other midnights, until 2100.
func hardTimes(zone *time.Location) (times []time.Time) {
	random := rand.New(rand.NewPCG(1, 2))
	for year := 2021; year < 2100; year++ {
		for month := time.January; month <= time.December; month++ {
			first := time.Date(year, month, 1, 0, 0, 0, 0, zone)
			edges := []time.Time{first, first.AddDate(0, 0, random.IntN(31))}
			if _, change := first.ZoneBounds(); change.After(first) && change.Before(first.AddDate(0, 1, 0)) {
				edges = append(edges, change, change.Add(time.Hour), change.Add(-time.Hour), change.Add(23*time.Hour))
			}
			for _, edge := range edges {
				times = append(times, edge, edge.Add(-time.Millisecond))
			}
		}
	}
	return times
}

func TestLuasPeriodsAreGos(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../../lua/model/calendar.lua")
	if err != nil {
		t.Fatal(err)
	}
	// The module's store has only the zone.
	script := `
		local function require() return { get = function() return ARGV[1] end } end
		local period_of, days = (function() ` + string(source) + ` end)(), {}
		for i = 2, #ARGV do
			for _, calendar in ipairs({ 'day', 'week', 'month' }) do
				days[#days + 1] = period_of({ calendar = calendar, zone = '' }, tonumber(ARGV[i]))
			end
		end
		return days`
	rdb, _ := redistest.Shared(t)
	for _, name := range zones {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		times, args := hardTimes(zone), []any{codec.EncodeZone(zone)}
		for _, at := range times {
			args = append(args, at.UnixMilli())
		}
		days, err := rdb.Eval(t.Context(), script, nil, args...).Int64Slice()
		if err != nil {
			t.Fatal(err)
		}
		for i, at := range times {
			year, month, day := at.Date()
			number := func(day int) int64 { return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / 86400 }
			want := [3]int64{number(day), number(day - (int(at.Weekday())+6)%7), number(1)}
			if got := [3]int64(days[3*i:]); got != want {
				t.Fatalf("%v in %s is in the day, week and month %v, want %v", at, name, got, want)
			}
		}
	}
}
