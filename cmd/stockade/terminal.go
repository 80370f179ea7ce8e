package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/stockade-go/stockade/internal/core/engine"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// terminalText quotes text that holds control characters.
func terminalText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}

// confirm asks a question on standard input. No answer is a no.
func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, _ := engine.Await(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if !isTerminal(os.Stdin) || answer == "" {
		fmt.Fprintln(os.Stderr) // nothing echoed the end of the line
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
