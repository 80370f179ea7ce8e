package sale

import (
	"testing"

	"github.com/stockade-go/stockade/internal/journal"
)

// What is read back from Redis may have been damaged, and must not crash a process.
func FuzzStoredRecords(f *testing.F) {
	f.Add("u", "h1,1800000000000,60000\t1:iphone\x1f5:dwallet\t1:rphone\t7")
	f.Add("\tf:u\t1\tr", "11:iphone\t1:iphone")
	f.Add("\tt:phone", "3:s1\x1f2:g0")
	sh := &shard{view: &view{}}
	f.Fuzz(func(t *testing.T, field, record string) {
		parseItem(field, record)
		parseRules(record)
		parseTransfers(record)
		_ = parseRefusal(record).Error()
		_, _ = sh.events(journal.Entry{Body: "1\n" + field + "\n" + record})
		order, err := parseOrder("u\t1", record)
		if err != nil {
			return
		}
		if again, err := parseOrder("u\t1", formatOrder(&order)); err != nil || again.State != order.State || again.Revision != order.Revision {
			t.Fatalf("%+v came back as %+v, %v", order, again, err)
		}
	})
}

func FuzzFeedCursor(f *testing.F) {
	f.Add("7-0.0.-20.3.0123456789ab")
	f.Fuzz(func(t *testing.T, text string) {
		cursor, err := parseFeedCursor(text)
		for _, place := range cursor.places {
			if err == nil && (place.seq < 0 || place.events < 0 || len(cursor.places) > maxShards) {
				t.Fatalf("%q gave %v", text, cursor)
			}
		}
	})
}
