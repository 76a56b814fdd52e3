// Package suite holds real classification tables of the UCI Machine Learning
// Repository, each as a problem with a training, a validation and a test set. They are
// under CC BY 4.0, and docs/data.md credits them. A table is read when it is first opened.
package suite

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/regularizers"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/files/gunzip"
	"example.org/tunereg/internal/tabular"
)

//go:embed tables/*.csv.gz
var files embed.FS

// maxTrainingRows keeps a training to milliseconds, and the training set small
// enough for a regularizer to matter. A large table's other rows reduce the
// variance of its held-out losses.
const maxTrainingRows = 1000

type table struct{ name, title string }

func (t table) newExperiment(partition string) core.Experiment {
	read := sync.OnceValues(t.readData)
	return core.Experiment{
		Name:         t.name,
		Title:        t.title,
		Groups:       []string{core.SuiteGroup, partition},
		Regularizers: slices.Clone(regularizers.Paper),
		Open: func(opts core.Options) (core.Problem, error) {
			if opts.Features != "" {
				return nil, core.Usagef("%s takes no other features: the problem flowers does", t.name)
			}
			rows, err := read()
			if err != nil {
				return nil, err
			}
			data := rows.SplitHoldout(opts.Seed, maxTrainingRows)
			settings := computeDefaultSettings(data, opts)
			maps.Copy(settings, opts.Settings)
			opts.Settings = settings
			return softmax.Open(data, opts)
		},
	}
}

func (t table) readData() (*tabular.Data, error) {
	file, err := files.Open("tables/" + t.name + ".csv.gz")
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // read-only
	text, err := gunzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	opts := tabular.ReadOptions{Label: "label", TaskType: tabular.Classification, Split: tabular.RandomSplit}
	opts.Missing = []string{} // the tables have no sentinels
	return tabular.ReadTable("-", text, opts)
}

// The partitions were assigned once, before any training. A table that had
// already influenced a default is for development. The others are sorted by row
// count, and every fourth of them, from the second on, is for development too.
var (
	developmentTables = []table{
		{name: "wine", title: "Wine"},
		{name: "sonar", title: "Sonar"},
		{name: "libras", title: "Libras movement"},
		{name: "wdbc", title: "Breast cancer"},
		{name: "vehicle", title: "Vehicle silhouettes"},
		{name: "splice", title: "Splice"},
		{name: "spambase", title: "Spambase"},
		{name: "optdigits", title: "Optical digits"},
		{name: "letter", title: "Letters"},
	}
	tablesByRowCount = []table{
		{name: "promoters", title: "Promoters"},
		{name: "glass", title: "Glass"},
		{name: "parkinsons", title: "Parkinson's speech"},
		{name: "spectf", title: "SPECTF heart"},
		{name: "heart", title: "Heart disease"},
		{name: "ionosphere", title: "Ionosphere"},
		{name: "dermatology", title: "Dermatology"},
		{name: "voting", title: "Voting records"},
		{name: "soybean", title: "Soybean"},
		{name: "mammographic", title: "Mammographic masses"},
		{name: "german", title: "German credit"},
		{name: "contraceptive", title: "Contraceptive method"},
		{name: "yeast", title: "Yeast"},
		{name: "segment", title: "Image segments"},
		{name: "hypothyroid", title: "Hypothyroid"},
		{name: "chess", title: "Chess endgames"},
		{name: "page_blocks", title: "Page blocks"},
		{name: "satimage", title: "Landsat"},
		{name: "pendigits", title: "Pen digits"},
	}
)

// Experiments returns every table: the development partition, and then the
// report partition. Each is in the suite's group and in that of its partition.
func Experiments() []core.Experiment {
	var development, report []core.Experiment
	for _, t := range developmentTables {
		development = append(development, t.newExperiment(core.DevelopmentGroup))
	}
	for i, t := range tablesByRowCount {
		if i%4 == 1 {
			development = append(development, t.newExperiment(core.DevelopmentGroup))
		} else {
			report = append(report, t.newExperiment(core.ReportGroup))
		}
	}
	return append(development, report...)
}

// computeDefaultSettings returns the settings in which a table differs from the
// paper's problems.
func computeDefaultSettings(data softmax.Data, opts core.Options) map[string]string {
	settings := map[string]string{}
	if opts.Settings[softmax.SolverSetting] != softmax.Exact {
		settings = computeSchedule(data.Training.Len(), data.Training.Width, softmax.HasHidden(opts))
	}
	for _, name := range opts.Regularizers {
		if span, isWidened := widenRange(name); isWidened {
			settings[name+".range"] = span
		}
	}
	return settings
}

// computeSchedule gives every table about the same number of AdaGrad steps.
func computeSchedule(rows, inputs int, hidden bool) map[string]string {
	const batch, steps = 64, 1280
	rate := softmax.ComputeLearningRate(inputs, hidden)
	epochs := steps*batch/max(batch, rows) + 1
	return map[string]string{
		"batch":           strconv.Itoa(batch),
		"epochs":          strconv.Itoa(epochs),
		"averaged_epochs": strconv.Itoa(epochs / 4),
		"learning_rate":   strconv.FormatFloat(rate, 'g', 3, 64),
		"noise_passes":    "4",
	}
}

// widenRange extends a regularizer's range, if that is on a log scale, since
// the best λ varies far more between tables than between the paper's problems.
// The rule depends on the range and not on the name, so that it favours no
// regularizer.
func widenRange(name string) (string, bool) {
	const below, above = 100, 10
	base, _, _ := strings.Cut(name, "@")
	for _, r := range softmax.ListRegularizers() {
		if r.Name == base && r.Range.Log {
			return fmt.Sprintf("%.6g:%.6g:log", r.Range.Min/below, r.Range.Max*above), true
		}
	}
	return "", false
}
