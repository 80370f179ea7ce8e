// Package salecsv moves a sale's items and counts to and from CSV, and writes its orders as CSV.
package salecsv

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/cli/salefile"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/sale"
)

const (
	byteOrderMark = "\uFEFF"
	formulaSigns  = "=+@＝＋－＠-"
	// formulaLead takes in apostrophes, so that text which has its own can be told from text that was given one.
	formulaLead = `(['\pZ"]*[` + formulaSigns + `])`
)

// In many locales a spreadsheet starts a new cell at a semicolon.
var (
	formulaStart = regexp.MustCompile(`(^|;)` + formulaLead)
	inertStart   = regexp.MustCompile(`(^|;)'` + formulaLead)
)

// inert puts an apostrophe before what a spreadsheet would run as a formula.
func inert(text string) string {
	if !strings.ContainsAny(text, formulaSigns) {
		return text
	}
	return formulaStart.ReplaceAllString(text, "$1'$2")
}

// fromInert undoes inert.
func fromInert(cell string) string {
	if !strings.Contains(cell, "'") {
		return cell
	}
	return inertStart.ReplaceAllString(cell, "$1$2")
}

func numberCell(number int64) string { return strconv.FormatInt(number, 10) }

func timeCell(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format("2006-01-02T15:04:05.000Z07:00")
}

// The errors of this file read on from a value: stock "1.5" is not a whole number.

var (
	// wholeNumber may have groups of three digits, and a fraction of zero that cannot be taken for such a group.
	wholeNumber = regexp.MustCompile(`^(\d+|\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.\d{3})+|\d{1,3}(?:[\pZ'’]\d{3})+)([.,](?:0|00|0{4,}))?$`)
	// oneGroup is a thousand times more in one country than in another.
	oneGroup = regexp.MustCompile(`^\d{1,3}[.,]\d{3}$`)
	nonDigit = regexp.MustCompile(`\D`)
)

// readNumber reads a whole number as spreadsheets format them. An empty cell is 0.
func readNumber(text string) (int64, error) {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil || text == "" {
		return number, nil
	}
	parts := wholeNumber.FindStringSubmatch(text)
	switch {
	case oneGroup.MatchString(text):
		return 0, errors.New("is ambiguous, as its separator marks thousands in some countries and decimals in others; save the column as plain digits")
	case parts == nil:
		return 0, errors.New("is not a whole number, such as 1000")
	}
	number, err := strconv.ParseInt(nonDigit.ReplaceAllString(parts[1], ""), 10, 64)
	if err != nil {
		return 0, errors.New("is too large")
	}
	return number, nil
}

func readTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := yamlfile.Instant(text)
	return at.Truncate(time.Millisecond), err // as a sale stores it
}

func readYesOrNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "y", "true", "1":
		return true, nil
	case "no", "n", "false", "0":
		return false, nil
	}
	return false, errors.New("must be yes or no")
}

// A bar parts the entries of uses, so one in a SKU is percent-encoded.
var (
	barEscaper   = strings.NewReplacer("|", "%7C", "%7C", "%257C", "%25", "%2525")
	barUnescaper = strings.NewReplacer("%7C", "|", "%25", "%")
)

// UsesText returns what an item uses as in "hall:1|lounge:2".
func UsesText(uses []sale.Line) string {
	entries := make([]string, len(uses))
	for i, use := range uses {
		entries[i] = barEscaper.Replace(use.SKU) + ":" + numberCell(use.Quantity)
	}
	return strings.Join(entries, "|")
}

func readUses(text string) (uses []sale.Line, err error) {
	if text == "" {
		return nil, nil
	}
	for entry := range strings.SplitSeq(text, "|") {
		colon := strings.LastIndexByte(entry, ':')
		quantity, err := yamlfile.WholeNumber(strings.TrimSpace(entry[colon+1:]))
		if colon < 0 || err != nil {
			return nil, errors.New("must be SKUs with quantities, such as hall:1|lounge:2")
		}
		sku, err := salefile.SKU(barUnescaper.Replace(entry[:colon]))
		if err != nil {
			return nil, fmt.Errorf("names a SKU that %w", err)
		}
		uses = append(uses, sale.Line{SKU: sku, Quantity: quantity})
	}
	return uses, nil
}
