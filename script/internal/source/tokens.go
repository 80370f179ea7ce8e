package source

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// Kind is a sort of token.
type Kind uint8

// A Word is a name, a keyword or a run of digits. A Symbol is any other single character.
const (
	Word Kind = iota
	Symbol
	String
	Comment
)

// Token is a piece of a file's body, with its quotes or comment marks.
type Token struct {
	Kind   Kind
	Text   string
	Offset int
	Line   int
}

// Tokens tells code from strings and comments. It accepts any text.
func (f File) Tokens() iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for offset, line := 0, 1; offset < len(f.Body); {
			kind, size := scan(f.Body[offset:])
			text := f.Body[offset : offset+size]
			if strings.Trim(text, " \t\n\v\f") != "" && !yield(Token{kind, text, offset, line}) {
				return
			}
			offset += size
			line += strings.Count(text, "\n")
		}
	}
}

func scan(text string) (kind Kind, size int) {
	if rest, isComment := strings.CutPrefix(text, "--"); isComment {
		if size := longBracket(rest); size > 0 {
			return Comment, 2 + size
		}
		line, _, _ := strings.Cut(text, "\n")
		return Comment, len(line)
	}
	if size := longBracket(text); size > 0 {
		return String, size
	}
	if quote := text[0]; quote == '"' || quote == '\'' {
		for size = 1; size < len(text) && text[size] != quote && text[size] != '\n'; size++ {
			if text[size] == '\\' {
				size++
			}
		}
		return String, min(size+1, len(text))
	}
	for size < len(text) && isWordByte(text[size]) {
		size++
	}
	if size > 0 {
		return Word, size
	}
	_, size = utf8.DecodeRuneInString(text)
	return Symbol, size
}

// longBracket returns the length of the [==[ … ]==] that starts text, or 0.
func longBracket(text string) int {
	rest, opened := strings.CutPrefix(text, "[")
	if !opened {
		return 0
	}
	inner := strings.TrimLeft(rest, "=")
	if !strings.HasPrefix(inner, "[") {
		return 0
	}
	_, after, _ := strings.Cut(inner, "]"+rest[:len(rest)-len(inner)]+"]")
	return len(text) - len(after)
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
