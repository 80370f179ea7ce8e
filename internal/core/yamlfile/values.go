package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The errors of this file read on from a value: stock "010" has a leading zero.
var errTooLarge = errors.New("is too large")

var (
	plainDigits = regexp.MustCompile(`^-?[0-9]+$`)
	bareNumber  = regexp.MustCompile(`^[0-9.]+$`)
)

// WholeNumber reads decimal digits, with an optional minus. It refuses every
// spelling that two readers could take differently, such as 010, 1e3 or 1,000.
func WholeNumber(text string) (int64, error) {
	if !plainDigits.MatchString(text) {
		return 0, errors.New("is not a whole number in plain digits, such as 1000")
	}
	if digits := strings.TrimPrefix(text, "-"); len(digits) > 1 && digits[0] == '0' {
		return 0, errors.New("has a leading zero, which some tools read as octal; remove it")
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errTooLarge
	}
	return n, nil
}

// SmallNumber is a WholeNumber that fits any int.
func SmallNumber(text string) (int, error) {
	n, err := WholeNumber(text)
	if n > math.MaxInt32 || n < math.MinInt32 {
		return 0, errTooLarge
	}
	return int(n), err
}

// AsTyped takes any text.
func AsTyped[T ~string](text string) (T, error) { return T(text), nil }

// Duration reads a length of time with its unit.
func Duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	switch {
	case err == nil && !digitsApart.MatchString(text):
		return d, nil
	case bareNumber.MatchString(text):
		return 0, fmt.Errorf("has no unit; write %.20[1]ss for seconds or %.20[1]sm for minutes", text)
	}
	return 0, errors.New("is not a duration such as 90s, 15m or 1h30m; the units are ms, s, m and h")
}

const exampleTime = "2030-06-18T20:00:00+08:00"

var (
	digitsApart = regexp.MustCompile(`[0-9.] +[0-9.]`)
	yearFirst   = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:(?:[Tt]| +)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)? *(.*)$`)
	yearLast    = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)
	zoneOffset  = regexp.MustCompile(`^(?i:Z|UTC|GMT|(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?)$`)
)

// Instant reads a date and time with its zone.
func Instant(text string) (time.Time, error) {
	part := yearFirst.FindStringSubmatch(text)
	switch {
	case yearLast.MatchString(text):
		return time.Time{}, errors.New("is ambiguous, as day and month can be read either way; put the year first, as in " + exampleTime)
	case part == nil:
		return time.Time{}, errors.New("is not a time such as " + exampleTime)
	case part[4] == "":
		return time.Time{}, errors.New("needs a time of day and a time zone, as in " + exampleTime)
	case part[7] == "":
		return time.Time{}, errors.New("has no time zone; add Z for UTC, or an offset such as +08:00")
	}
	zone := zoneOffset.FindStringSubmatch(part[7])
	if zone == nil {
		return time.Time{}, errors.New("must have a 24-hour time and end with a time zone: Z for UTC, or an offset such as +08:00")
	}
	at, err := time.Parse(time.RFC3339, fmt.Sprintf("%s-%02s-%02sT%02s:%s:%02s%s%02s:%02s",
		part[1], part[2], part[3], part[4], part[5], part[6], cmp.Or(zone[1], "+"), zone[2], zone[3]))
	switch {
	case err != nil:
		return time.Time{}, errors.New("is not a real date and time")
	case at.IsZero(): // it would stand for no time at all
		return time.Time{}, errors.New("is before 1970")
	}
	return at.UTC(), nil
}
