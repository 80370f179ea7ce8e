package journal

import "testing"

func TestOnlyAGeneratedNameIsARehearsal(t *testing.T) {
	t.Parallel()
	generated := NewRehearsalName()
	for name, want := range map[string]bool{
		generated: true,
		"stockade-rehearsal-abcdefghijkl-f6781b24": true, // Ledgers keep such names, so the rule may not change.
		generated + "-2":                           false,
		"stockade-rehearsal-":                      false,
		"stockade-rehearsal-black-friday-618":      false,
		"stockade-rehearsal-black-friday-20271126": false,
	} {
		if got := (Sale{Name: name}).IsRehearsal(); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
