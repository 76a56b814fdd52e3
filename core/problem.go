package core

import "context"

// A Regularizer names one coordinate of λ and gives its search ranges.
type Regularizer struct {
	// Name is the identifier in flags and files, such as "label_smoothing".
	Name string
	// Title is the name in tables and figures, such as "Label smoothing".
	Title string
	// Full and Informed are its ranges in the two spaces of the paper's §5.3.
	Full, Informed Range
}

// GridRange is the range that Table 1's grid covers: the full one, on the
// informed scale.
func (r Regularizer) GridRange() Range {
	return Range{Min: r.Full.Min, Max: r.Full.Max, Log: r.Informed.Log}
}

// A Problem trains models. It is independent of any tuner, and is safe for
// concurrent use.
type Problem interface {
	// Describe returns the problem's metadata.
	Describe() Description

	// Train trains one model for each λ, on the calling goroutine. A result
	// depends on its own λ alone, never on the others in the call. A training
	// that diverges or fails is an Observation that is not Finite. An error stops
	// the whole study.
	Train(ctx context.Context, lambdas [][]float64) ([]Observation, error)

	// Probe returns the results of a few short, fixed trainings that exercise
	// every regularizer. They change when code changes what Train returns, so
	// they tell whether stored trials are still current. A problem with no short
	// training returns none, and a study then repeats a stored trial instead.
	Probe(ctx context.Context) ([]float64, error)
}

// A Checkpointer is a Problem that can also report on unfinished trainings, which
// serve for early stopping and as further models for LearnLinReg (the paper's §2).
type Checkpointer interface {
	// Checkpoints gives count observations for each λ: the one that Train gives,
	// then those after half of the training, after a quarter, and so on.
	Checkpoints(ctx context.Context, lambdas [][]float64, count int) ([][]Observation, error)
}

// A Description holds the metadata of a Problem that studies and reports need.
type Description struct {
	// Regularizers gives the order of λ and of Observation.Features.
	Regularizers []Regularizer
	// Data holds a SHA-256 checksum for each input, by role ("features").
	Data map[string]string
	// Settings holds every other parameter that results depend on, defaults
	// included.
	Settings map[string]string
	// ValidationExamples is the size of the validation set, for the standard
	// error of an accuracy. It is 0 if the loss is exact, or if the size is
	// unknown.
	ValidationExamples int
	// Block is the number of models with the same nonzero λs that train in the
	// time of one, and Population is the maximum number of λs in a call of Train.
	// Neither affects results.
	Block, Population int
}

// An Experiment is a named factory of Problems.
type Experiment struct {
	// Name is the identifier in flags and files; Title is the display name.
	Name, Title string
	// Regularizers names the default ones, which for built-in experiments are
	// the paper's.
	Regularizers []string
	// Open loads the data. For an unsupported option it returns an error that
	// wraps ErrUsage.
	Open func(Options) (Problem, error)
	// Groups names the sets of experiments that it belongs to, the largest first.
	// Commands use a member of a group only when it, or the group, is named.
	Groups []string
}

// SuiteGroup is the group of the tables on which claims about data in general are
// tested. Each of them is also in one of its two partitions.
const (
	SuiteGroup = "suite"
	// DevelopmentGroup is the partition that may influence designs and defaults.
	DevelopmentGroup = "development"
	// ReportGroup is the held-out partition, which is used only for reporting.
	ReportGroup = "report"
)

// Keys of Options.Settings that more than one package reads.
const (
	// HiddenSetting is the number of ReLUs in a classifier's hidden layer.
	HiddenSetting = "hidden"
	// TestFractionSetting is the fraction of the held-out examples that form the test set.
	TestFractionSetting = "test_share"
)

// Options are the user's choices for an Experiment.
type Options struct {
	// Seed sets the split of the data and the training's randomness.
	Seed uint64
	// Regularizers names the coordinates of λ, in order. It is not empty.
	Regularizers []string
	// Features and Labels name .npy files that replace the built-in data.
	Features, Labels string
	// Settings overrides entries of Description.Settings.
	Settings map[string]string
}
