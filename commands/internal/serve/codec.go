package serve

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"example.org/tunereg/core"
)

// A codec converts between the JSON values of one parameter and its coordinate in λ.
type codec interface {
	encodeValue(coordinate float64) any
	// decodeValue reports false for a value that is out of range.
	decodeValue(value json.RawMessage) (coordinate float64, ok bool)
}

// parseDeclaration accepts a range in the syntax of --param, a list of choices, or a grid.
func parseDeclaration(declaration json.RawMessage) (core.Range, codec, error) {
	switch declaration.Kind() {
	case '[':
		return parseChoices(declaration)
	case '{':
		return parseGrid(declaration)
	}
	r, err := core.ParseParameter(unquoteValue(declaration))
	return r, rangeCodec{r}, err
}

// A rangeCodec is the codec of a parameter in the syntax of --param.
type rangeCodec struct{ core.Range }

func (c rangeCodec) encodeValue(coordinate float64) any {
	if c.Integer {
		return c.Value(coordinate)
	}
	return formatFloat(coordinate)
}

func (c rangeCodec) decodeValue(value json.RawMessage) (float64, bool) {
	coordinate, err := c.Coordinate(unquoteValue(value))
	return coordinate, err == nil
}

// formatFloat writes 1 as 1.0, so that a client does not decode it as an integer. Some
// trainers read 1 as a count and 1.0 as a fraction.
func formatFloat(x float64) json.Number {
	number := strconv.FormatFloat(x, 'g', -1, 64)
	if !strings.ContainsAny(number, ".e") {
		number += ".0"
	}
	return json.Number(number)
}

// A choiceCodec maps arbitrary JSON values to categories that are named by their indices.
type choiceCodec struct {
	choices []json.RawMessage
	// indices is keyed by canonical JSON, so that 1 equals 1.0.
	indices map[string]int
}

func parseChoices(declaration json.RawMessage) (core.Range, codec, error) {
	c := choiceCodec{indices: map[string]int{}}
	if err := json.Unmarshal(declaration, &c.choices); err != nil {
		return core.Range{}, nil, err
	}
	if len(c.choices) < 2 {
		return core.Range{}, nil, fmt.Errorf("expected at least 2 choices, got %s", declaration)
	}
	var names []string
	for i, choice := range c.choices {
		key := canonicalizeValue(choice)
		if _, isDuplicate := c.indices[key]; isDuplicate {
			return core.Range{}, nil, fmt.Errorf("duplicate choice %s", choice)
		}
		c.indices[key] = i
		names = append(names, strconv.Itoa(i))
	}
	r, err := core.Categories(names...)
	return r, c, err
}

func canonicalizeValue(value json.RawMessage) string {
	canonical := value.Clone()
	if canonical.Canonicalize() != nil {
		return string(value) // duplicate keys or invalid UTF-8
	}
	return string(canonical)
}

func (c choiceCodec) encodeValue(coordinate float64) any { return c.choices[int(coordinate)] }

func (c choiceCodec) decodeValue(value json.RawMessage) (float64, bool) {
	index, ok := c.indices[canonicalizeValue(value)]
	return float64(index), ok
}

// A gridCodec maps evenly spaced numbers to their indices.
type gridCodec struct {
	Min  float64 `json:"min"`
	Max  float64 `json:"max"`
	Step float64 `json:"step"`
}

func parseGrid(declaration json.RawMessage) (core.Range, codec, error) {
	c := gridCodec{Min: math.NaN(), Max: math.NaN()}
	if err := json.Unmarshal(declaration, &c); err != nil {
		return core.Range{}, nil, err
	}
	if isValid := c.Min < c.Max && c.Step > 0; !isValid {
		return core.Range{}, nil, fmt.Errorf("a grid requires min < max and step > 0, got %s", declaration)
	}
	r := core.Range{Max: math.Round((c.Max - c.Min) / c.Step), Integer: true}
	return r, c, core.Space{r}.Validate()
}

func (c gridCodec) computeValue(index float64) float64 {
	// The conversion prevents a fused multiply-add, whose rounding depends on the platform.
	return min(c.Min+float64(index*c.Step), c.Max)
}

func (c gridCodec) encodeValue(index float64) any { return formatFloat(c.computeValue(index)) }

func (c gridCodec) decodeValue(value json.RawMessage) (float64, bool) {
	x, err := core.Range{Min: c.Min, Max: c.Max}.Coordinate(unquoteValue(value))
	return math.Round((x - c.Min) / c.Step), err == nil
}
