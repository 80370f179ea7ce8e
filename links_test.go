package stockade_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheCoreLinksOnlyGoRedis(t *testing.T) {
	t.Parallel()
	modules := func(packages ...string) []string {
		listed, err := exec.Command("go", append([]string{"list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"}, packages...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return slices.Compact(slices.Sorted(strings.FieldsSeq(string(listed))))
	}
	if got, want := modules(".", "./sale", "./lock", "./limit"), modules("github.com/redis/go-redis/v9"); !slices.Equal(got, want) {
		t.Errorf("they link %q, and go-redis only %q", got, want)
	}
}
