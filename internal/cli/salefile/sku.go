package salefile

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

const curlyQuotes = "“”„‟‘’‚‛"

// SKU reads a SKU from a file. It refuses what a word processor or a pasted web page
// adds unseen, which would list a second item that looks like the first.
func SKU(text string) (string, error) {
	first, size := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	switch {
	case isInvisible(first):
		return "", errors.New("has a space or an invisible character at its start; remove it")
	case isInvisible(last):
		return "", errors.New("has a space or an invisible character at its end; remove it")
	case len(text) > size && strings.ContainsRune(curlyQuotes, first) && strings.ContainsRune(curlyQuotes, last):
		return "", errors.New("has curly quotes around it; remove them")
	}
	return text, nil
}

func isInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsSpace(r)
	}
	return unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point)
}
