package httpapi

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

func TestEnumsAreComplete(t *testing.T) {
	t.Parallel()
	var source []byte
	for _, folder := range []string{".", "../../core/engine", "../../../sale", "../../../sale/internal/*", "../../../lock", "../../../limit", "../../../script"} {
		files, _ := filepath.Glob(folder + "/*.go")
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			source = append(source, text...)
		}
	}
	for declaration, listed := range map[string][]any{
		`NewError\([\w.]*Err\w+,\s*"(\w+)"`:  enumOf(problemCodes).Enum,
		`newProblem\(http\.\w+, "(\w+)"`:     enumOf(problemCodes).Enum,
		`(?:NewOutage|unavailable)\("(\w+)"`: enumOf(outageReasons).Enum,
		`\bState = "(\w+)"`:                  enumOf(orderStates).Enum,
		`\bEventKind = "(\w+)"`:              enumOf(sale.EventKinds()).Enum,
		`\bDurability = "([\w-]+)"`:          enumOf(durabilities).Enum,
	} {
		declared := regexp.MustCompile(declaration).FindAllSubmatch(source, -1)
		if len(declared) == 0 {
			t.Errorf("nothing is declared as %s", declaration)
		}
		for _, match := range declared {
			if !slices.Contains(listed, any(string(match[1]))) {
				t.Errorf("enums.go lacks %s", match[0])
			}
		}
	}
}

func TestOutagesGiveTheirReason(t *testing.T) {
	t.Parallel()
	full := redistest.Start(t, "--maxmemory", "1")
	startOn(t, full.Client(), "", Config{}).expect("POST /v1/counters/add", `{"name":"n","key":"k"}`, 503, `{"code":"unavailable","reason":"out_of_memory"}`)
	evicting := redistest.Start(t, "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
	startOn(t, evicting.Client(), "", Config{}).expect(acquire, `{"name":"x"}`, 503, `{"code":"unavailable","reason":"evictable"}`)
}
