// Package termtext makes other people's text safe to print on a terminal.
package termtext

import (
	"strconv"
	"strings"
	"unicode"
)

// Safe quotes text that holds control characters.
func Safe(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}
