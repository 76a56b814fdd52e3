package core_test

import (
	"errors"
	"strings"
	"testing"

	"example.org/tunereg/core"
)

func TestParseParameter(t *testing.T) {
	for text, expected := range map[string]core.Range{
		"1e-6:1:log":     {Min: 1e-6, Max: 1, Log: true},
		"2:8:int":        {Min: 2, Max: 8, Integer: true},
		"-3:3:int":       {Min: -3, Max: 3, Integer: true},
		"16:512:log:int": {Min: 16, Max: 512, Log: true, Integer: true},
		"16:512:int:log": {Min: 16, Max: 512, Log: true, Integer: true},
		"adam, sgd":      {Max: 1, Integer: true, Choices: "adam,sgd"},
		"32,64,128":      {Max: 2, Integer: true, Choices: "32,64,128"},
		"cuda:0,cuda:1":  {Max: 1, Integer: true, Choices: "cuda:0,cuda:1"},
	} {
		if got, err := core.ParseParameter(text); got != expected || err != nil {
			t.Errorf("%s gives %+v, %v; expected %+v", text, got, err, expected)
		}
	}
	for text, expected := range map[string]string{
		"adam":        "categories as A,B,C",
		"adam,":       "empty",
		"a,b,a":       "named twice",
		"0,1:10":      "not a range",
		"0.5:8:int":   "whole numbers",
		"0:8:log:int": "above 0",
		"2:2:int":     "empty",
	} {
		if _, err := core.ParseParameter(text); !errors.Is(err, core.ErrUsage) || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s gives the error %v, expected one with %q", text, err, expected)
		}
	}
}

func TestIntegerRangeIsUniform(t *testing.T) {
	r := core.Range{Min: 2, Max: 5, Integer: true}
	counts := map[float64]int{}
	for i := range 400 {
		counts[r.At((float64(i)+0.5)/400)]++
	}
	for value := r.Min; value <= r.Max; value++ {
		if counts[value] != 100 || r.At(r.Unit(value)) != value {
			t.Errorf("%g has %d of 400 points, and comes back from the unit as %g", value, counts[value], r.At(r.Unit(value)))
		}
	}
}

func TestFormatAndCoordinateRoundTrip(t *testing.T) {
	rng := core.Stream(0, "values")
	for _, text := range []string{"1e-6:1:log", "-3:3:int", "1:100000000:log:int", "adam,sgd,7"} {
		r, err := core.ParseParameter(text)
		if err != nil {
			t.Fatal(err)
		}
		for range 100 {
			x := r.At(rng.Float64())
			written := r.Format(x, -1)
			if got, err := r.Coordinate(written); got != x || err != nil || r.Integer && strings.Contains(written, "e+") {
				t.Fatalf("in %s, %g is written as %s and read as %g, %v", text, x, written, got, err)
			}
		}
		for _, outside := range []string{"1e9", "rmsprop", "NaN", "1.5"} {
			if _, err := r.Coordinate(outside); err == nil {
				t.Errorf("%s is taken to be in %s", outside, text)
			}
		}
	}
}
