package check

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stockade-go/stockade/script/internal/source"
)

// Change is a line that Fix has rewritten.
type Change struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// Fix replaces the typographic dashes and quotes, and the invisible and
// full-width characters, that pasting leaves in code. Strings and comments stay
// as they are, and so does a dash that could be a minus as well as a comment.
// The result is UTF-8, and keeps CRLF and a UTF-8 byte order mark.
func Fix(file string, text []byte) (fixed []byte, changes []Change) {
	read, fault := source.Read(text)
	if fault != nil {
		return text, nil
	}
	f := fixer{line: 1, firstSeen: map[string]int{}}
	for rest := read.Body; rest != ""; {
		rest = f.advance(rest)
	}
	result := read.Shebang + f.done.String()

	oldLines := strings.Split(read.Shebang+read.Body, "\n")
	for i, line := range strings.Split(result, "\n") {
		if line != oldLines[i] {
			changes = append(changes, Change{File: file, Line: i + 1, Old: oldLines[i], New: line})
		}
	}
	if len(changes) == 0 {
		return text, nil
	}
	const byteOrderMark = "\ufeff"
	if bytes.Contains(text, []byte("\r\n")) {
		result = strings.ReplaceAll(result, "\n", "\r\n")
	}
	if bytes.HasPrefix(text, []byte(byteOrderMark)) {
		result = byteOrderMark + result
	}
	return []byte(result), changes
}

// fixer copies a script, and mends it on the way.
type fixer struct {
	done strings.Builder
	line int
	// previous is the last token of code, with its line in the file.
	previous  source.Token
	firstSeen map[string]int // the line on which each word first stood in code
}

// advance copies text up to and including the next repair, which may change how the rest reads.
func (f *fixer) advance(text string) (rest string) {
	firstLine := f.line
	for token := range (source.File{Body: text}).Tokens() {
		token.Line += firstLine - 1
		if replacement, size := f.repair(token, text[token.Offset:]); size > 0 {
			f.done.WriteString(text[:token.Offset] + replacement)
			f.line = token.Line + strings.Count(replacement, "\n")
			if code := strings.TrimSpace(replacement); code != "" && !strings.HasPrefix(code, "--") {
				f.previous = source.Token{Text: code, Line: token.Line}
			}
			return text[token.Offset+size:]
		}
		if token.Kind != source.Comment {
			f.previous = token
		}
		if token.Kind == source.Word && f.firstSeen[token.Text] == 0 {
			f.firstSeen[token.Text] = token.Line
		}
	}
	f.done.WriteString(text)
	return ""
}

// repair returns what to write for the first size bytes of text, which starts with token.
func (f *fixer) repair(token source.Token, text string) (replacement string, size int) {
	r, size := utf8.DecodeRuneInString(text)
	unclosed := token.Kind == source.String && !closed(token.Text)
	if !unclosed && (token.Kind != source.Symbol || r < utf8.RuneSelf) {
		return "", 0
	}
	line, _, _ := strings.Cut(text, "\n")
	switch {
	case quoteFor(r) != "":
		return repairString(line)
	case isFullWidth(r) && r != '－':
		return string(r - '！' + '!'), size
	case unicode.Is(unicode.Dash, r):
		return f.repairDash(token, text)
	case unicode.IsSpace(r):
		return " ", size
	case unicode.Is(unicode.Cf, r):
		return "", size
	}
	return "", 0
}

// quoteFor returns the plain quote that r stands for, if it is a quote.
func quoteFor(r rune) string {
	switch {
	case strings.ContainsRune("'‘’‚‛＇", r):
		return "'"
	case strings.ContainsRune(`"“”„‟＂`, r):
		return `"`
	}
	return ""
}

// repairString takes a line from an opening quote on. A quote before a letter is an apostrophe.
func repairString(line string) (replacement string, size int) {
	opening, start := utf8.DecodeRuneInString(line)
	quote := quoteFor(opening)
	for i, r := range line {
		if i == 0 || quoteFor(r) != quote || line[i-1] == '\\' {
			continue
		}
		end := i + utf8.RuneLen(r)
		if next, _ := utf8.DecodeRuneInString(line[end:]); !unicode.IsLetter(next) {
			return quote + line[start:i] + quote, end
		}
		if string(r) == quote {
			break // it would end the repaired string early
		}
	}
	return "", 0
}

var (
	keywords = set("and break do else elseif end false for function if in local nil not or repeat return then true until while")
	// beforeOperand are the tokens after which an expression must go on.
	beforeOperand = set("( [ { , = < > + - * / % ^ and or not")
)

// repairDash tells the -- of a comment from a minus by what surrounds it.
func (f *fixer) repairDash(dash source.Token, text string) (replacement string, size int) {
	line, _, _ := strings.Cut(text, "\n")
	after := strings.TrimLeftFunc(line, func(r rune) bool { return unicode.Is(unicode.Dash, r) })
	dashes := line[:len(line)-len(after)]
	startsLine := dash.Line > f.previous.Line && !beforeOperand[f.previous.Text]
	operand, prose := readAfterDash(after)
	named := builtins[operand] || libraries[operand] != nil
	seenOn := f.firstSeen[operand]

	switch {
	case dashes == "−" || dashes == "－" && !startsLine:
		return "-", len(dashes)
	case utf8.RuneCountInString(dashes) > 1, operand == "", startsLine && (prose || f.previous.Text == ""),
		isName(operand) && !named && seenOn == 0, keywords[operand]:
		// The whole comment is copied, so that its own dashes and quotes stay.
		end := len(line)
		if strings.HasPrefix(after, "[[") {
			end = max(end, strings.Index(text, "]]")+len("]]"))
		}
		return "--" + text[len(dashes):end], end
	case !startsLine && !prose && (!isName(operand) || named || seenOn < dash.Line):
		return "-", len(dashes)
	}
	return "", 0
}

// readAfterDash returns the token that a minus would apply to, if there is one,
// and whether two words stand side by side as they do not in code.
func readAfterDash(line string) (operand string, prose bool) {
	first, afterWord := true, false
	for token := range (source.File{Body: strings.TrimSpace(line)}).Tokens() {
		if first && (token.Kind == source.Word || token.Text == "(" || token.Text == "#") {
			operand = token.Text
		}
		if r, _ := utf8.DecodeRuneInString(token.Text); r >= utf8.RuneSelf && unicode.Is(unicode.Dash, r) {
			break
		}
		word := token.Kind == source.Word && !keywords[token.Text]
		prose = prose || word && afterWord
		first, afterWord = false, word
	}
	return operand, prose
}

func isName(word string) bool { return word[0] == '_' || unicode.IsLetter(rune(word[0])) }
