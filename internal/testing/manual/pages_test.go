//go:build docs

package manual

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// runnable lists the pages that are run, the slowest first. Add one only if all that it reaches is on the ports in shell_test.go.
// README.zh-CN.md has the same commands as README.md, as TestTranslationsAreLevel checks.
var runnable = []string{
	"docs/walkthrough.md", "docs/walkthrough.zh-CN.md", "README.md", "docs/other-languages.md",
	"docs/clients-java.md", "docs/clients-python.md", "docs/cli.md", "docs/recipes.md",
	"docs/configuration.md", "docs/counters.md", "docs/fcall.md", "docs/hooks.md", "docs/http.md", "docs/http-events.md",
	"docs/import-export.md", "docs/limits.md", "docs/locks.md", "docs/middleware.md", "docs/sale-day.md", "docs/sale-file.md",
	"docs/sales.md", "docs/script-check.md", "docs/scripts.md", "docs/shop.md", "docs/upgrading.md",
	"docs/backups.md", "docs/doctor.md", "docs/observing.md", "docs/rehearsing.md",
}

// sessionsAtOnce is more than t.Parallel would allow on a small machine, as much of a session is waiting.
const sessionsAtOnce = 6

func TestPages(t *testing.T) {
	var pages []page
	for _, path := range runnable {
		pages = append(pages, readPage(t, path))
	}
	bin := t.TempDir()
	env := environment(t, bin)
	t.Setenv("GOBIN", bin)
	goCommand(t, "install", "./cmd/stockade")
	buildGoFragments(t, pages, bin)

	var sessions sync.WaitGroup
	defer sessions.Wait()
	slots := make(chan struct{}, sessionsAtOnce)
	start := func(p page, name string, commands []command) {
		slots <- struct{}{}
		sessions.Go(func() {
			defer func() { <-slots }()
			t.Run(filepath.Base(p.path)+"/"+name, func(t *testing.T) { newSession(t, p.path, env).run(commands) })
		})
	}
	for _, p := range pages {
		for _, language := range p.variants() {
			if commands := p.commands(language); len(commands) > 0 {
				start(p, cmp.Or(language, "shell"), commands)
			}
		}
		if fragments := p.fragments("go"); len(fragments) > 0 {
			// They get a Redis of their own, because their ledger is not that of the page's commands.
			start(p, "go", append(p.files(), command{line: fragments[0].lines[0].number, text: "go-fragments " + p.path}))
		}
	}
}

// environment is this process's, without any setting that could lead a command to a real deployment.
func environment(t *testing.T, bin string) []string {
	root, err := filepath.Abs(clone)
	must(t, err)
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "STOCKADE_") })
	return append(env,
		"CLONE="+root, "GOBIN="+bin, "TZ=UTC",
		"PATH="+strings.Join([]string{bin, filepath.Join(root, ".venv/bin"), os.Getenv("PATH")}, ":"),
		// curl fails on an error's status, and pip installs from the clone alone: .venv has the rest.
		"CURL_HOME="+filepath.Join(root, "internal/testing/manual/testdata"), "no_proxy=localhost,127.0.0.1",
		"PIP_NO_INDEX=1", "PIP_NO_DEPS=1", "PIP_NO_BUILD_ISOLATION=0",
	)
}

// variants returns the languages that the reader chooses from, or "" if there is no choice.
func (p page) variants() (languages []string) {
	for _, b := range p.blocks {
		if b.only != "" && !slices.Contains(languages, b.only) {
			languages = append(languages, b.only)
		}
	}
	if languages == nil {
		return []string{""}
	}
	return languages
}

func (p page) files() (commands []command) {
	for _, b := range p.blocks {
		if b.file != "" {
			commands = append(commands, saveAs(b.file, b.text(), b.lines[0].number))
		}
	}
	return commands
}

// commands returns all that a reader who chose a language does on the page.
func (p page) commands(language string) (commands []command) {
	for _, b := range p.blocks {
		if b.only != "" && b.only != language {
			continue
		}
		for _, l := range b.before {
			commands = append(commands, command{line: l.number, text: l.text})
		}
		switch {
		case b.skip != "":
		case b.file != "":
			commands = append(commands, saveAs(b.file, b.text(), b.lines[0].number))
		case b.language == "sh", b.language == "console":
			commands = append(commands, b.commands()...)
		}
	}
	return append(commands, p.clientPrograms()...)
}
