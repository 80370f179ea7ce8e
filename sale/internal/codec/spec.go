package codec

import "time"

// Limit is a named limit: see lua/model/coverage.lua. The sale's own limit for each buyer has no name.
type Limit struct {
	Name               string
	Max                int64
	By, Calendar, Zone string
	// SKUs is empty for a limit that covers every item.
	SKUs []string
}

// Definition is the value of the catalog's step that sets the limit.
func (l Limit) Definition() string {
	return string(writer{}.number(5, l.Max).name(l.By).name(l.Calendar).name(l.Zone))
}

// RecordFromStart is the record of a limit that has counted from the start of the sale.
func (l Limit) RecordFromStart() string { return string(writer{}.number(7, 0)) + l.Definition() }

// DecodeLimitMax reads how much a limit's record allows, or 0 if there is none.
func DecodeLimitMax(record string) (int64, error) {
	return decodeOptional("limit", record, func(r *reader) int64 {
		r.take(7) // when it began
		return r.unsigned(5)
	})
}

// Spec is what only Go needs to remember of the last spec that was applied.
type Spec struct {
	// SKUs are the items that it listed, in its order.
	SKUs []string
	// Limits are the named ones.
	Limits []Limit
}

// Encode returns the record.
func (s Spec) Encode() string {
	p := Pack{}.Array(len(s.Limits))
	for _, limit := range s.Limits {
		p = p.Text(limit.Name).Int(limit.Max).Text(limit.By).Text(limit.Calendar).Text(limit.Zone).Texts(limit.SKUs...)
	}
	return string(p.Texts(s.SKUs...))
}

// DecodeSpec reads the record, which is "" before the first spec.
func DecodeSpec(record string) (spec Spec, err error) {
	if record == "" {
		return spec, nil
	}
	u := Unpacking(record)
	for range u.Array() {
		spec.Limits = append(spec.Limits, Limit{Name: u.Text(), Max: u.Int(), By: u.Text(), Calendar: u.Text(), Zone: u.Text(), SKUs: u.Texts()})
	}
	spec.SKUs = u.Texts()
	return spec, u.Err()
}

// EncodeZone lists the changes of a zone's offset from 2020 to 2100: see lua/model/calendar.lua.
func EncodeZone(zone *time.Location) string {
	var w writer
	for at := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).In(zone); !at.IsZero() && at.Year() < 2100; {
		_, offset := at.Zone()
		w = w.number(5, at.Unix()).number(4, int64(offset))
		_, end := at.ZoneBounds()
		if !end.IsZero() && !end.After(at) {
			end = at.Add(24 * time.Hour) // Go reports an empty span on the last day of a leap year
		}
		at = end
	}
	return string(w)
}
