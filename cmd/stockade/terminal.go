package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/stockade-go/stockade/internal/cli/termtext"
	"github.com/stockade-go/stockade/internal/core/engine"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func terminalText(text string) string { return termtext.Safe(text) }

// confirm asks a question on standard input. No answer is a no.
func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, _ := engine.Await(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if !isTerminal(os.Stdin) || answer == "" {
		fmt.Fprintln(os.Stderr) // nothing echoed the end of the line
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
