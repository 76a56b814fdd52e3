package main

import (
	"io"
	"math"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/core/study"
)

func TestSyntheticEffectIsRecovered(t *testing.T) {
	variants, err := assignChanges([]string{"Knee=0.3", "Reach=2"}, 12)
	if err != nil {
		t.Fatal(err)
	}
	var runs []study.Run
	for _, task := range []string{"linear-a", "hidden-a", "linear-b"} {
		for _, v := range variants {
			// The first change doubles the excess, which without it is the least.
			trial := core.Trial{Observation: core.Observation{ValidationLoss: 1 + excessOffset*v.indicators[0]}}
			runs = append(runs, study.Run{Setup: &study.Setup{Problem: task}, Tuner: v.tuner.Name(), Trials: []core.Trial{trial}})
		}
	}
	effects, err := measureEffects(variants, runs, 1)
	if err != nil || math.Abs(effects[0].mean-1) > 1e-9 || math.Abs(effects[1].mean) > 1e-9 {
		t.Errorf("got %v, %v; expected +100%% and 0%%", effects, err)
	}
}

func TestOnlyDevelopmentTasksAndRealFieldsAreScreened(t *testing.T) {
	for _, c := range []struct{ tasks, change, expected string }{
		{tasks: "linear-wine,linear-glass", change: "Balance=0", expected: "| `Balance=0` | "},
		{tasks: "linear-wine,linear-heart", change: "Balance=0", expected: "two tables or more"},
		{tasks: "linear-wine,linear-glass", change: "Ballance=0", expected: "not a valid change to plus.Design"},
	} {
		var printed strings.Builder
		o := options{tasks: c.tasks, out: t.TempDir(), variants: 2, budget: 4}
		if err := runScreening(t.Context(), o, []string{c.change}, &printed, io.Discard); err != nil {
			printed.WriteString(err.Error())
		}
		if !strings.Contains(printed.String(), c.expected) {
			t.Errorf("%+v gives %q", c, printed.String())
		}
	}
}
