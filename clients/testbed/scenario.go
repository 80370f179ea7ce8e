package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v4"
)

//go:embed scenarios.yaml
var scenariosYAML []byte

// The top of scenarios.yaml explains the fields.
type scenario struct {
	Name    string
	Timeout float64
	Sale    map[string]any
	Steps   []step
}

type step struct {
	Call, Server, Fault, Do string
	With                    map[string]any
	Want                    any
	First                   []step
	Seconds                 float64
	RequestsAtMost          int `json:"requests_at_most"`
}

// loadScenarios goes through JSON, so that values have the types that outcomes have.
func loadScenarios() (scenarios []scenario, err error) {
	var document any
	if err := yaml.Unmarshal(scenariosYAML, &document); err != nil {
		return nil, err
	}
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&scenarios)
	return scenarios, err
}

func findScenario(scenarios []scenario, name string) (scenario, error) {
	if name == "" {
		return scenario{}, nil
	}
	for _, each := range scenarios {
		if each.Name == name {
			return each, nil
		}
	}
	return scenario{}, fmt.Errorf("there is no scenario %q", name)
}

// matches lets an object have more fields than are wanted, but no error that is not.
func matches(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		if !ok || object["error"] != want["error"] {
			return false
		}
		for name, value := range want {
			if !matches(object[name], value) {
				return false
			}
		}
		return true
	case []any:
		list, ok := got.([]any)
		if !ok || len(list) != len(want) {
			return false
		}
		for i := range want {
			if !matches(list[i], want[i]) {
				return false
			}
		}
		return true
	}
	return reflect.DeepEqual(got, want)
}
