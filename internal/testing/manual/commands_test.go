package manual

import (
	"regexp"
	"strings"
	"testing"
)

// command is one step of a page, with what the page says that it prints.
type command struct {
	line   int
	text   string
	output []string
	// compared is false in an sh block, which shows no output.
	compared bool
}

var hereDocument = regexp.MustCompile(`<<-?'?(\w+)'?`)

// incomplete reports whether the shell would read another line.
func (c command) incomplete() bool {
	if match := hereDocument.FindStringSubmatch(c.text); match != nil {
		return !strings.HasSuffix(c.text, "\n"+match[1])
	}
	code := comment.ReplaceAllString(c.text, "")
	inQuotes := strings.Count(code, "'")%2 == 1
	return inQuotes || strings.HasSuffix(code, `\`) || strings.HasSuffix(code, "|") || strings.HasSuffix(code, "; do")
}

// commands splits an sh or console block.
func (b block) commands() (commands []command) {
	isConsole := b.language == "console"
	for _, l := range b.lines {
		last := len(commands) - 1
		text, prompted := strings.CutPrefix(l.text, "$ ")
		switch {
		case last >= 0 && commands[last].incomplete():
			commands[last].text += "\n" + l.text
		case isConsole && !prompted:
			commands[last].output = append(commands[last].output, l.text)
		case text != "" && !strings.HasPrefix(text, "#"):
			commands = append(commands, command{line: l.number, text: text, compared: isConsole})
		}
	}
	return commands
}

var padding = regexp.MustCompile(` +`)

// shows reports whether a page's lines stand for an output. The widths of columns may differ.
func shows(shown []string, output string) bool {
	tidy := func(line string) string { return padding.ReplaceAllString(strings.TrimRight(line, " \r\n"), " ") }
	var pattern, printed strings.Builder
	for _, line := range shown {
		if line == "…" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(tidy(line)), "…", ".*") + `\n`)
		}
	}
	for line := range strings.Lines(output) {
		printed.WriteString(tidy(line) + "\n")
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(printed.String())
}

func TestShownOutputMustMatch(t *testing.T) {
	for _, c := range []struct {
		shown  []string
		output string
		want   bool
	}{
		{nil, "", true},
		{nil, "a warning\n", false},
		{[]string{"sold  1"}, "sold      1", true},
		{[]string{"sold 1"}, "sold 12\n", false},
		{[]string{"sold 1"}, "sold 1\nsold 2\n", false},
		{[]string{"took … ms"}, "took 1.10 ms\n", true},
		{[]string{"took … ms"}, "took 1\n2 ms\n", false},
		{[]string{"…", "clean"}, "a\nb\nclean\n", true},
		{[]string{"…", "clean"}, "a\nnot clean\n", false},
	} {
		if got := shows(c.shown, c.output); got != c.want {
			t.Errorf("shows(%q, %q) = %v", c.shown, c.output, got)
		}
	}
}

func TestABlockSplitsIntoCommands(t *testing.T) {
	b := block{language: "console"}
	for i, text := range []string{"$ echo 'a", "b' |", "  cat", "a", "b", "$ true # it's quiet"} {
		b.lines = append(b.lines, line{i + 1, text})
	}
	got := b.commands()
	if len(got) != 2 || got[0].text != "echo 'a\nb' |\n  cat" || len(got[0].output) != 2 || got[1].line != 6 || !got[1].compared {
		t.Errorf("got %+v", got)
	}
}
