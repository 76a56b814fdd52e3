package calibration

import (
	"math"
	"testing"

	"example.org/tunereg/core"
)

func TestTheDefaultStaysUnlessAnotherCutsItsErrorByAThird(t *testing.T) {
	for _, test := range []struct {
		errors   []float64
		expected int
	}{
		{[]float64{0.21, 0.3, 0.25}, 1},
		{[]float64{0.19, 0.3, 0.18}, 2},
		{[]float64{0.5, 0.3, 0.4}, 1},
	} {
		c := calibrator{Result: &Result{}}
		if got := c.choose("setting", []string{"a", "b", "c"}, test.errors, 1); got != test.expected || !c.Scores[got].Chosen {
			t.Errorf("errors %v: chose %d, expected %d", test.errors, got, test.expected)
		}
	}
}

func TestExpectedMinimumOfUniformDraws(t *testing.T) {
	uniform := core.Range{Min: 0, Max: 1}.Grid(10_000)
	for _, drawCount := range []int{1, 4, 40} {
		expected := 1 / float64(drawCount+1)
		if got := computeExpectedMinimum(uniform, drawCount); math.Abs(got-expected) > 1e-4 {
			t.Errorf("%d draws: got %v, expected %v", drawCount, got, expected)
		}
	}
}

func TestSurrogatePredictsASmoothLoss(t *testing.T) {
	loss := func(lambda []float64) float64 { return 0.1 + math.Pow(math.Log10(lambda[1])-1, 2)/10 + lambda[3]/5 }
	space := gridCandidates()[0].space()
	lambdas := sampleSpace(space, 80, "training")
	var models []core.Observation
	for _, lambda := range lambdas {
		models = append(models, core.Observation{ValidationLoss: loss(lambda)})
	}
	s, err := fitSurrogate(lambdas, models)
	if err != nil {
		t.Fatal(err)
	}
	heldOut := sampleSpace(space, 20, "test")
	for i, predicted := range s.predict(heldOut) {
		if expected := loss(heldOut[i]); math.Abs(predicted/expected-1) > 0.03 {
			t.Errorf("λ = %v: predicted %v, expected %v", heldOut[i], predicted, expected)
		}
	}
	if e := s.crossValidate(); e <= 0 || e > 0.03 {
		t.Errorf("the cross-validated error is %v", e)
	}
}
