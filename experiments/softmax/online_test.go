package softmax_test

import (
	"reflect"
	"slices"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/regularizers"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/onlinerule"
)

// newL2Lambda returns a λ for the paper's regularizers in which only L2 is nonzero.
func newL2Lambda(strength float64) []float64 {
	lambda := make([]float64, len(regularizers.Paper))
	lambda[slices.Index(regularizers.Paper, "l2")] = strength
	return lambda
}

func TestOnlineRulesApproachBestFixedLambda(t *testing.T) {
	for _, density := range []float64{0.1, 0.6} { // a sparse model has another layout
		data := generateData(200, 120, 3, density)
		// Label noise causes overfitting.
		for i := 0; i < data.Training.Len(); i += 4 {
			data.Training.Labels[i] = 0
			data.Validation.Labels[i] = 0
		}
		for _, hidden := range []string{"0", "8"} {
			var grid [][]float64
			for _, strength := range []float64{0, 0.1, 0.3, 1, 3, 10} {
				grid = append(grid, newL2Lambda(strength))
			}
			fixed := trainModels(t, openProblem(t, data, 1, "hidden", hidden), grid...)
			unpenalised := fixed[0].ValidationLoss
			best := unpenalised
			for _, model := range fixed {
				best = min(best, model.ValidationLoss)
			}

			for _, rule := range onlinerule.Names {
				model := trainModels(t, openProblem(t, data, 1, "hidden", hidden, "online", rule), newL2Lambda(0))[0]
				gained := (unpenalised - model.ValidationLoss) / (unpenalised - best)
				adjusted := model.Metrics[onlinerule.LastLambda] > 0
				if !(gained > 0.8) || adjusted != (rule != onlinerule.Stop) {
					t.Errorf("%s, density %g, hidden=%s: gained %.2f of the grid's gain, with %v",
						rule, density, hidden, gained, model.Metrics)
				}
			}
		}
	}
}

func TestOnlineTrainingIsIndependentOfPopulation(t *testing.T) {
	problem := openProblem(t, generateData(200, 40, 3, 0.5), 1, "online", "gap")
	start := newL2Lambda(0.01)
	population := trainModels(t, problem, newL2Lambda(5), start)
	single := trainModels(t, problem, start)
	if !reflect.DeepEqual(population[1], single[0]) {
		t.Errorf("got %+v in a population, expected %+v as in a separate call", population[1], single[0])
	}
	if !slices.Equal(start, newL2Lambda(0.01)) {
		t.Errorf("Train modified its argument to %v", start)
	}
}

// At this learning rate the last iterate is the best, so early stopping only evaluates.
func TestEvaluationDoesNotAffectTraining(t *testing.T) {
	data := generateData(2000, 12, 3, 0.5)
	settings := []string{"epochs", "2", "averaged_epochs", "0", "learning_rate", "0.001"}
	plain := trainModels(t, openProblem(t, data, 1, settings...), newL2Lambda(1))[0]
	monitored := trainModels(t, openProblem(t, data, 1, append(settings, "online", "stop")...), newL2Lambda(1))[0]
	delete(monitored.Metrics, onlinerule.LastLambda)
	if !reflect.DeepEqual(monitored, plain) {
		t.Errorf("%+v, but %+v without the rule", monitored, plain)
	}
}

func TestOnlineRuleAffectsSettingsAndProbe(t *testing.T) {
	data := generateData(100, 12, 3, 0.5)
	if rule, recorded := openProblem(t, data, 1).Describe().Settings["online"]; recorded {
		t.Errorf("a plain problem records the rule %q", rule)
	}
	var earlier []float64
	for _, rule := range onlinerule.Names {
		problem := openProblem(t, data, 1, "online", rule)
		probe, err := problem.Probe(t.Context())
		if err != nil || slices.Equal(probe, earlier) || problem.Describe().Settings["online"] != rule {
			t.Errorf("%s: the probe is %v, and the settings %v: %v", rule, probe, problem.Describe().Settings, err)
		}
		earlier = probe
	}
}

func TestOpenRejectsInvalidOnlineOptions(t *testing.T) {
	for _, c := range []struct {
		regularizer string
		settings    map[string]string
		sentinel    error
		values      []string
	}{
		{regularizer: "l2", settings: map[string]string{"online": "true"}, values: onlinerule.Names},
		{regularizer: "l1", settings: map[string]string{"online": "gap"}, values: []string{"l2"}},
		{
			regularizer: "l2", settings: map[string]string{"online": "gap", "solver": "exact"},
			sentinel: softmax.ErrNeedsAdaGrad,
		},
		{
			regularizer: "l2", settings: map[string]string{"online": "gap", "epochs": "3"},
			values: []string{"epochs", "4", "3"},
		},
	} {
		opts := core.Options{Regularizers: []string{c.regularizer}, Settings: c.settings}
		_, err := softmax.Open(generateData(100, 12, 3, 0.5), opts)
		assertUsageError(t, err, c.sentinel, c.values...)
	}
}
