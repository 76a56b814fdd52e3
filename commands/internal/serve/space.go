package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/external"
)

// A jsonObject holds one undecoded value for each key.
type jsonObject = map[string]json.RawMessage

// A space converts between a client's parameter values and the coordinates of λ.
type space struct {
	// params is sorted by name, as in tune.
	params []external.Param
	codecs map[string]codec
}

func parseSpace(declarations jsonObject) (space, error) {
	if len(declarations) == 0 {
		return space{}, errors.New(`params is empty: expected an object such as {"l2": "1e-6:1:log"}`)
	}
	if len(declarations) > maxParamCount {
		return space{}, fmt.Errorf("params has %d entries, and the limit is %d", len(declarations), maxParamCount)
	}
	s := space{codecs: map[string]codec{}}
	for _, name := range slices.Sorted(maps.Keys(declarations)) {
		r, c, err := parseDeclaration(declarations[name])
		if err != nil {
			return space{}, fmt.Errorf("%s: %w", name, err)
		}
		s.params = append(s.params, external.Param{Name: name, Range: r})
		s.codecs[name] = c
	}
	return s, nil
}

func (s space) listRanges() core.Space {
	var ranges core.Space
	for _, p := range s.params {
		ranges = append(ranges, p.Range)
	}
	return ranges
}

func (s space) encodeParams(lambda []float64) map[string]any {
	values := map[string]any{}
	for j, p := range s.params {
		values[p.Name] = s.codecs[p.Name].encodeValue(lambda[j])
	}
	return values
}

// An outOfRangeError names a parameter whose value is not in its range.
type outOfRangeError struct{ name string }

func (e *outOfRangeError) Error() string { return "the value of " + e.name + " is out of range" }

func (s space) decodeParams(values jsonObject) ([]float64, error) {
	for _, p := range s.params {
		if values[p.Name] == nil {
			return nil, fmt.Errorf("params has no value of %s", p.Name)
		}
	}
	for name := range values {
		if s.codecs[name] == nil {
			return nil, fmt.Errorf("params has the unknown parameter %q", name)
		}
	}

	lambda := make([]float64, len(s.params))
	for j, p := range s.params {
		var ok bool
		if lambda[j], ok = s.codecs[p.Name].decodeValue(values[p.Name]); !ok {
			return nil, &outOfRangeError{name: p.Name}
		}
	}
	return lambda, nil
}
