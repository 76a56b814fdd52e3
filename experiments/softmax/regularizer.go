package softmax

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax/fused"
	"example.org/tunereg/internal/settings"
)

// A Regularizer is a term that the trainer adds to the loss, multiplied by a λ. Its value, its
// gradient and its feature q are all derived from one expression.
type Regularizer struct {
	// Name is the identifier in flags and files. Title is the display name.
	Name, Title string
	// Range is where a user should search for λ: the paper's informed space.
	Range core.Range
	// FullRange is the paper's uninformed space. It defaults to Range without the
	// log scale.
	FullRange core.Range
	// Parameter is the optional constant that Term reads from Model.Parameter.
	Parameter *Parameter
	// File is true if Term reads Model.File, the .npy file that the setting NAME.file names.
	File bool
	// Term builds the expression. It must return a 1×1 node, which should be 0 for an unpenalised model.
	Term func(m *Model) fused.Node
	// Proximal, if set, is an equivalent form of Term that the trainer minimises by a proximal
	// step instead of a gradient step.
	Proximal Norms
	// UniformLoss is true if Term is the loss of the logits against uniform labels, for which
	// the exact solver has a closed form.
	UniformLoss bool
	// Signed is true if Term may be negative, like a difference of losses.
	Signed bool
	// Surrogate is true if the gradient of Term intentionally differs from its derivative.
	Surrogate bool
}

// A Parameter is a constant of a regularizer that is configured, not tuned. The setting
// "dropout.p" changes it, and "dropout@0.2" names a copy with a separate value and λ.
type Parameter struct {
	Name string
	// A value must lie strictly between Above and Below.
	Default, Above, Below float64
	Whole                 bool
}

// Norms is the penalty (L1·‖W‖₁ + L2·‖W‖₂²)/n.
type Norms struct{ L1, L2 float64 }

var registry = map[string]Regularizer{}

// Register makes a regularizer available by name. Call it from an init function.
func Register(r Regularizer) {
	if _, taken := registry[r.Name]; taken || r.Name == "" || r.Term == nil {
		panic(fmt.Sprintf("regularizer %q needs a unique, nonempty Name and a Term", r.Name))
	}
	if r.Title == "" {
		r.Title = r.Name
	}
	if r.FullRange == (core.Range{}) {
		r.FullRange = core.Range{Min: r.Range.Min, Max: r.Range.Max}
	}
	registry[r.Name] = r
}

// ListRegularizers returns every regularizer, in order of name.
func ListRegularizers() []Regularizer {
	var all []Regularizer
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		all = append(all, registry[name])
	}
	return all
}

// A term is a regularizer with its name, ranges and parameter resolved.
type term struct {
	Regularizer
	parameter float64
	// file holds the contents of the regularizer's file, or nil.
	file Source
	// mixesExamples is true if the value depends on which examples share a minibatch.
	mixesExamples bool
}

// newTerm looks up a name such as "l2" or "dropout@0.2".
func newTerm(name string, s *settings.Reader) term {
	base, value, hasValue := strings.Cut(name, "@")
	r, ok := registry[base]
	if !ok {
		s.Fail(newUnknownRegularizerError(base))
	}
	t := term{Regularizer: r}
	t.Name = name
	if p := r.Parameter; p != nil {
		limits := settings.Limits{Min: p.Above, Max: p.Below, Exclusive: true, Integer: p.Whole}
		if hasValue {
			var err error
			t.parameter, err = limits.Parse(base+"'s "+p.Name, value)
			s.Fail(err)
		} else {
			t.parameter = s.ReadNumber(name+"."+p.Name, p.Default, limits)
		}
		if hasValue || t.parameter != p.Default {
			t.Title = fmt.Sprintf("%s (%s = %g)", r.Title, p.Name, t.parameter)
		}
	} else if hasValue {
		s.Fail(core.Usagef("%s has no parameter to set to %q", base, value))
	}
	if given, ok := s.ReadRange(name); ok {
		t.Range, t.FullRange = given, core.Range{Min: given.Min, Max: given.Max}
	}
	return t
}

// loadFile reads the term's file, and returns the setting that names it and its checksum.
func (t *term) loadFile(s *settings.Reader, read fileReader) (key, checksum string) {
	key = t.Name + ".file"
	path, given := s.ReadText(key)
	if !given {
		s.Fail(core.Usagef("%s needs the setting %s, which names a .npy file", t.Name, key))
		return key, ""
	}
	var err error
	t.file, checksum, err = read(path)
	s.Fail(err)
	return key, checksum
}

// applyRangeFloor replaces a lower bound of 0 by floor, and makes the informed range logarithmic.
func (t *term) applyRangeFloor(floor float64) {
	if t.Range.Min == 0 && 0 < floor && floor < t.Range.Max {
		t.Range.Min, t.Range.Log, t.FullRange.Min = floor, true, floor
	}
}

func newUnknownRegularizerError(name string) error {
	var hints []string
	if len(registry) > 0 {
		hints = append(hints, "choose from "+strings.Join(slices.Sorted(maps.Keys(registry)), ", "))
	}
	// The built-in regularizers import this package, so it cannot import them.
	if _, builtIn := registry["l2"]; !builtIn {
		hints = append(hints, `for the built-in ones, add import _ "example.org/tunereg/experiments/regularizers"`)
	}
	return core.Usagef("%w %q: %s", ErrUnknownRegularizer, name, strings.Join(hints, " or, "))
}
