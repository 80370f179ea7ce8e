package check

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"

	"github.com/stockade-go/stockade/script/internal/source"
)

// maxDepth is how deeply Lua 5.1 lets blocks and brackets nest.
const maxDepth = 200

func (c *checker) parse(text source.File) (chunk []ast.Stmt, ok bool) {
	if !c.checkCharacters(text) {
		return nil, false
	}
	chunk, err := parse.Parse(strings.NewReader(withoutComments(text)), c.file)
	if err == nil {
		return chunk, true
	}
	lines := strings.Split(strings.TrimRight(text.Body, "\n"), "\n")
	fault, located := errors.AsType[*parse.Error](err)
	switch {
	case !located:
		c.report(1, Syntax, fmt.Sprintf("%q", err), "correct the syntax")
	case fault.Pos.Line < 1:
		c.report(len(lines), Syntax, "the file ends too early: "+fault.Message, "add the missing end, bracket or quote")
	default:
		line := min(fault.Pos.Line, len(lines))
		c.report(line, Syntax, fmt.Sprintf("%s near %.40q", fault.Message, fault.Token), "correct the syntax; Redis runs Lua 5.1")
	}
	return nil, false
}

// withoutComments spares the parser those that it would misread, such as --[== x.
func withoutComments(text source.File) string {
	var code strings.Builder
	done := 0
	for token := range text.Tokens() {
		if token.Kind == source.Comment {
			code.WriteString(text.Body[done:token.Offset] + " " + strings.Repeat("\n", strings.Count(token.Text, "\n")))
			done = token.Offset + len(token.Text)
		}
	}
	return code.String() + text.Body[done:]
}

// foreignOperators are from other languages or from later versions of Lua.
var foreignOperators = map[string]string{
	"!=": "write ~=", "&&": "write and", "||": "write or", "!": "write not",
	"+=": "write x = x + y", "-=": "write x = x - y", "*=": "write x = x * y", "++": "write x = x + 1",
	"//": "write math.floor(a / b), or -- for a comment", "/*": "start a comment with --",
	";;": "write one semicolon, or none",
	"&":  "use bit.band", "|": "use bit.bor", "<<": "use bit.lshift", ">>": "use bit.rshift",
}

// checkCharacters names what a parser would only call unexpected, once for a line.
func (c *checker) checkCharacters(text source.File) (clean bool) {
	reported, depth := 0, 0
	for token := range text.Tokens() {
		switch token.Text {
		case "(", "[", "{", "do", "if", "function", "repeat":
			depth++
		case ")", "]", "}", "end", "until":
			depth--
		}
		if depth > maxDepth {
			c.report(token.Line, Syntax, "blocks or brackets are nested more than 200 deep", "close them sooner")
			return false
		}
		if token.Line == reported {
			continue
		}
		if reason, fix := misfit(token, text.Body[token.Offset:]); reason != "" {
			c.report(token.Line, Syntax, reason, fix)
			reported = token.Line
		}
	}
	return reported == 0
}

func misfit(token source.Token, rest string) (reason, fix string) {
	if token.Kind == source.String && (strings.HasSuffix(token.Text, "\n") || rest == token.Text && !closed(token.Text)) {
		if i := strings.IndexFunc(token.Text, isFancyQuote); i >= 0 {
			return describe(token.Text[i:])
		}
		return "the string is not closed", "add its closing quote"
	}
	if token.Kind == source.Comment && unclosedComment(token.Text) {
		return "the comment is not closed", "add its closing ]]"
	}
	if token.Kind != source.Symbol {
		return "", ""
	}
	if token.Text[0] >= utf8.RuneSelf {
		return describe(token.Text)
	}
	for _, operator := range []string{rest[:min(2, len(rest))], token.Text} {
		if fix, foreign := foreignOperators[operator]; foreign {
			return "Lua 5.1 has no " + operator, fix
		}
	}
	return "", ""
}

func closed(text string) bool {
	return len(text) > 1 && (text[0] == '[' || text[len(text)-1] == text[0])
}

var longComment = regexp.MustCompile(`^--\[(=*)\[`)

func unclosedComment(text string) bool {
	opening := longComment.FindStringSubmatch(text)
	return opening != nil && !strings.HasSuffix(text, "]"+opening[1]+"]")
}

func isFancyQuote(r rune) bool { return r >= utf8.RuneSelf && unicode.Is(unicode.Quotation_Mark, r) }

func isFullWidth(r rune) bool { return '！' <= r && r <= '～' }

// describe names the character that starts text.
func describe(text string) (reason, fix string) {
	r, _ := utf8.DecodeRuneInString(text)
	switch {
	case unicode.Is(unicode.Dash, r):
		return fmt.Sprintf("a typographic dash %c (%U), as pasted from a document", r, r), "type -- for a comment, or - for minus"
	case isFancyQuote(r):
		return fmt.Sprintf("a typographic quote %c (%U), as pasted from a document", r, r), `type ' or "`
	case unicode.IsSpace(r) || !unicode.IsPrint(r):
		return fmt.Sprintf("an invisible character (%U)", r), "replace it with a plain space"
	case isFullWidth(r):
		return fmt.Sprintf("a full-width %c (%U)", r, r), fmt.Sprintf("type %c", r-'！'+'!')
	}
	return fmt.Sprintf("the character %c (%U) outside a string or comment", r, r), "use ASCII for code"
}
