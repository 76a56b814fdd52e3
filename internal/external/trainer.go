// Package external makes a core.Problem of a user's own trainer: a program, in any
// language, that takes λ in its arguments and prints an observation as JSON.
package external

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/trainercheck"
)

// The default timeout of a trial is timeoutFactor times the duration of the slowest
// successful one, and at least minTimeout. It is initialTimeout until one has succeeded.
const (
	timeoutFactor  = 30
	minTimeout     = 10 * time.Minute
	initialTimeout = 24 * time.Hour
)

// ProblemName is the name of every Trainer in the store. The seeds of its runs depend on it.
const ProblemName = "trainer"

// A Param is one value that a trainer takes.
type Param struct {
	// Name is its placeholder in the arguments, and the name of its feature if it has one.
	Name string
	// Range is where it is searched.
	Range core.Range
}

// ParseParams reads a range for each name, as core.ParseParameter does. It sorts the
// parameters by name, so that the order in which they were given does not matter.
func ParseParams(ranges map[string]string) ([]Param, error) {
	var params []Param
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		r, err := core.ParseParameter(ranges[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		params = append(params, Param{Name: name, Range: r})
	}
	return params, nil
}

// A Trainer is the core.Problem of a command, which it runs without a shell.
type Trainer struct {
	// Args holds the program and its arguments, in which {name} stands for a value.
	Args []string
	// Params gives the order of λ.
	Params []Param
	// Timeout limits each trial. If it is 0, the limit adapts to the trials' durations.
	Timeout time.Duration
	// Log, if set, receives a message for each trial that fails or diverges.
	Log io.Writer

	mu          sync.Mutex
	maxDuration time.Duration
	// lastErrorOutput is the error output that was last written to Log.
	lastErrorOutput string
	// checksums and fileUsage are keyed by a file's name in the command.
	checksums map[string]cachedChecksum
	fileUsage map[string]fileUsage
}

// Experiment returns the trainer as a core.Experiment. It has no settings.
func (t *Trainer) Experiment() core.Experiment {
	var names []string
	for _, p := range t.Params {
		names = append(names, p.Name)
	}
	open := func(options core.Options) (core.Problem, error) {
		return t, cmp.Or(checkOptions(options, names), t.validate())
	}
	return core.Experiment{Name: ProblemName, Title: "Your trainer", Regularizers: names, Open: open}
}

func checkOptions(options core.Options, params []string) error {
	if len(options.Settings) > 0 || options.Features != "" || !slices.Equal(options.Regularizers, params) {
		return core.Usagef("a trainer has its own parameters, and takes no regularizers, settings or data")
	}
	return nil
}

// validate rejects a command that cannot start, or that ignores a parameter.
func (t *Trainer) validate() error {
	if len(t.Args) == 0 || len(t.Params) == 0 {
		return core.Usagef("a trainer needs a command and a parameter")
	}
	for _, p := range t.Params {
		hasPlaceholder := func(arg string) bool { return strings.Contains(arg, "{"+p.Name+"}") }
		if !slices.ContainsFunc(t.Args, hasPlaceholder) {
			return core.Usagef("no argument of the trainer holds {%s}, so it would never get that value", p.Name)
		}
	}
	if _, err := exec.LookPath(t.Args[0]); err != nil {
		if strings.Contains(t.Args[0], " ") {
			return core.Usagef("there is no program %q: the trainer runs without a shell, so pass its arguments unquoted", t.Args[0])
		}
		return fmt.Errorf("the trainer cannot start: %w", err)
	}
	return nil
}

// Describe implements core.Problem.
func (t *Trainer) Describe() core.Description {
	command := sha256.Sum256(fmt.Appendf(nil, "%q", t.Args))
	description := describeParams(t.Params)
	description.Data = map[string]string{"command": fmt.Sprintf("%x", command)}
	return description
}

// ListWarnings returns a sentence for each sign in history that the trainer reports wrong values.
func (t *Trainer) ListWarnings(history core.History) []string {
	return trainercheck.ListWarnings(describeParams(t.Params).Regularizers, history)
}

// describeParams makes a parameter's range its informed one, and the same on a linear scale its full one.
func describeParams(params []Param) core.Description {
	description := core.Description{Block: 1, Population: 1}
	for _, p := range params {
		linear := p.Range
		linear.Log = false
		regularizer := core.Regularizer{Name: p.Name, Title: p.Name, Full: linear, Informed: p.Range}
		description.Regularizers = append(description.Regularizers, regularizer)
	}
	return description
}

// Probe implements core.Problem. A trainer has no short training, and so no probe.
func (t *Trainer) Probe(context.Context) ([]float64, error) { return nil, nil }

// Train implements core.Problem.
func (t *Trainer) Train(ctx context.Context, lambdas [][]float64) ([]core.Observation, error) {
	var models []core.Observation
	for _, lambda := range lambdas {
		model, errorOutput := t.runTrial(ctx, lambda)
		if model.Failure != "" && ctx.Err() != nil {
			return nil, ctx.Err() // caused by the cancellation, not by the trainer
		}
		if !model.Finite() {
			t.logFailure(lambda, model, errorOutput)
		}
		models = append(models, model)
	}
	return models, nil
}

func (t *Trainer) runTrial(ctx context.Context, lambda []float64) (model core.Observation, errorOutput string) {
	timeout := t.computeTimeout()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	args := t.substituteParams(lambda)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	stdout, stderr := &outputParser{}, &tailBuffer{limit: 4 << 10}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.WaitDelay = time.Second // for a child that keeps the pipes open

	filesBefore := statFiles(args)
	started := time.Now()
	switch err := runWithChildren(cmd); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		model = stdout.buildObservation(t.Params)
	case ctx.Err() != nil:
		model = newFailuref("was stopped at the time limit of %v", timeout)
	default:
		model = newFailuref("ended with %v", err)
	}
	t.recordFileUsage(filesBefore, statFiles(args), model.Finite())
	if model.Finite() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.maxDuration = max(t.maxDuration, time.Since(started))
	}
	return model, stderr.String()
}

// logFailure omits the trainer's error output if it equals the previous one.
func (t *Trainer) logFailure(lambda []float64, model core.Observation, errorOutput string) {
	if t.Log == nil {
		return
	}
	var values []string
	for j, p := range t.Params {
		values = append(values, p.Name+"="+p.Range.Format(lambda[j], 4))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintf(t.Log, "At %s the trainer %s.\n", strings.Join(values, ","), cmp.Or(model.Failure, "diverged"))
	if model.Failure != "" && errorOutput != "" && errorOutput != t.lastErrorOutput {
		fmt.Fprintf(t.Log, "Its error output ended with:\n%s\n", errorOutput)
		t.lastErrorOutput = errorOutput
	}
}

func (t *Trainer) computeTimeout() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.Timeout > 0:
		return t.Timeout
	case t.maxDuration == 0:
		return initialTimeout
	default:
		return max(minTimeout, timeoutFactor*t.maxDuration)
	}
}

func (t *Trainer) substituteParams(lambda []float64) []string {
	var pairs []string
	for j, p := range t.Params {
		pairs = append(pairs, "{"+p.Name+"}", p.Range.Format(lambda[j], -1))
	}
	replacer := strings.NewReplacer(pairs...)
	args := make([]string, len(t.Args))
	for i, arg := range t.Args {
		args[i] = replacer.Replace(arg)
	}
	return args
}
