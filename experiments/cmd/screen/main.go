// Screen measures how changes to the design of tunereg-plus move its loss after ten
// trainings, on the development tasks of the benchmark.
//
//	go run ./experiments/cmd/screen PartsWeight=0 Knee=0.3 AlwaysJump=true
//
// Each change is a field of plus.Design. Every variant has a random half of
// the changes, so each run informs on all of them. One at a time, the same trainings would
// measure them less exactly.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/core/plus"
	"example.org/tunereg/core/study"
	"example.org/tunereg/experiments"
)

type options struct {
	tasks, trainers, out string
	variants, budget     int
}

func main() {
	var o options
	flag.StringVar(&o.tasks, "problem", study.Practice, "the `tasks`, as for beyond")
	flag.StringVar(&o.trainers, "trainers", "", "the `command` that trains further tasks, as for beyond")
	flag.StringVar(&o.out, "out", "results/screen", "the `directory` of the trials")
	flag.IntVar(&o.variants, "variants", 24, "compare `N` variants")
	flag.IntVar(&o.budget, "budget", 10, "measure after `N` trainings")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := runScreening(ctx, o, flag.Args(), os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "screen:", err)
		os.Exit(1)
	}
}

func runScreening(ctx context.Context, o options, changes []string, stdout, stderr io.Writer) error {
	variants, err := assignChanges(changes, o.variants)
	if err != nil {
		return err
	}
	runs, err := runBenchmark(ctx, o, variants, stderr)
	if err != nil {
		return err
	}
	effects, err := measureEffects(variants, runs, o.budget)
	if err != nil {
		return err
	}

	fmt.Fprintf(stdout, "| Change | Excess loss after %d, with its 95%% interval over tables |\n|---|---|\n", o.budget)
	for j, e := range effects {
		fmt.Fprintf(stdout, "| `%s` | %+.0f%% (%+.0f%% to %+.0f%%) |\n", changes[j], 100*e.mean, 100*e.low, 100*e.high)
	}
	return nil
}

// runBenchmark returns only the practice runs, so that the report partition cannot influence the
// design.
func runBenchmark(ctx context.Context, o options, variants []variant, log io.Writer) ([]study.Run, error) {
	app := experiments.App()
	var names []string
	for _, v := range variants {
		app.Tuners = append(app.Tuners, v.tuner)
		names = append(names, v.tuner.Name())
	}
	args := []string{
		"beyond", "--problem", o.tasks, "--trainers", o.trainers, "--out", o.out,
		"--tuner", strings.Join(names, ","), "--seeds", "1", "--runs", "1", "--budget", strconv.Itoa(o.budget),
	}
	if app.Run(ctx, args, nil, io.Discard, log) != 0 {
		return nil, errors.New("the benchmark failed")
	}

	archive, err := study.Load(o.out)
	if err != nil {
		return nil, err
	}
	results, err := archive.Results()
	if err != nil {
		return nil, err
	}
	return results.FilterByCollection(study.Practice).Runs, nil
}

// A variant is tunereg-plus with some of the changes.
type variant struct {
	tuner core.Tuner
	// indicators is 1 for each change that it has, and 0 for the others.
	indicators []float64
}

// assignChanges assigns each change to a random half of count variants.
func assignChanges(changes []string, count int) ([]variant, error) {
	if len(changes) == 0 || count < 2*len(changes) {
		return nil, fmt.Errorf("give changes such as Knee=0.3, and twice as many variants: there are %d", count)
	}
	var orders [][]int
	for _, change := range changes {
		orders = append(orders, core.Stream(0, "screen", change).Perm(count))
	}

	variants := make([]variant, count)
	for i := range variants {
		design := plus.DefaultDesign()
		has := make([]float64, len(changes))
		for j, change := range changes {
			if orders[j][i] >= count/2 {
				continue
			}
			has[j] = 1
			if err := applyChange(&design, change); err != nil {
				return nil, err
			}
		}
		// The name follows the design, so that a directory can hold several screenings.
		suffix := fmt.Sprintf("%08x", core.Stream(0, design, i).Uint32())
		variants[i] = variant{tuner: reseededTuner{plus.Variant(suffix, design)}, indicators: has}
	}
	return variants, nil
}

func applyChange(design *plus.Design, change string) error {
	field, value, _ := strings.Cut(change, "=")
	decoder := json.NewDecoder(strings.NewReader(fmt.Sprintf("{%q: %s}", field, value)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(design); err != nil {
		return fmt.Errorf("%s is not a valid change to plus.Design: %w", change, err)
	}
	return nil
}

// A reseededTuner has its own random stream, so that the variants' errors are independent.
type reseededTuner struct{ core.Tuner }

func (r reseededTuner) Start(space core.Space, seed uint64) core.Search {
	return r.Tuner.Start(space, core.Stream(seed, r.Name()).Uint64())
}
