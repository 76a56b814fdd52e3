package commands

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
	"example.org/tunereg/internal/tabular"
)

const maxFolds = 100

// tableFlags describe a user's table, for every command that trains on one.
type tableFlags struct {
	data, task, split string
	readOptions       tabular.ReadOptions
	options           tabular.Options
}

func (f *tableFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.data, "data", "", "a CSV or TSV `file` of features and a label; - is standard input")
	set.StringVar(&f.readOptions.Label, "label", "", "the `column` to predict")
	set.StringVar(&f.task, "task", "", "the `kind` of label: classification or regression (default: by its values)")
	set.StringArrayVar(&f.readOptions.Ignore, "ignore", nil, "`columns` that are not features")
	set.StringArrayVar(&f.readOptions.Keep, "keep",
		nil, "`columns` that are features as they are, though they look like ids, dates or text")
	set.StringArrayVar(&f.readOptions.Categorical, "categorical", nil, "`columns` whose numbers are category codes")
	set.StringVar(&f.readOptions.Group, "group", "",
		"a `column` whose equal values stay in one part of the split, or \"\" for none (default: each id that repeats)")
	set.StringVar(&f.split, "split", "",
		"the `method` of the split: random or time (default: time if neighbours by date have similar labels)")
	registerFileFlags(set, &f.readOptions.FileOptions)
	set.Float64Var(&f.options.MaxMemoryGiB, "max-memory", tabular.DefaultMaxMemoryGiB,
		"reject a table whose training needs more than this many `GiB`")
	set.IntVar(&f.options.Folds, "folds",
		0, "validate on `K` folds, or on one split if 1 (default 5 below 5,000 rows, else 1)")
	set.BoolVar(&f.options.EarlyStopping, "early-stopping", false,
		"stop each training at its best checkpoint, and give the LP all of them")
	set.BoolVar(&f.options.NoScaling, "no-scaling", false, "do not standardise the features")
}

// registerFileFlags adds the flags that tune and predict share.
func registerFileFlags(set *pflag.FlagSet, opts *tabular.FileOptions) {
	set.StringVar(&opts.Encoding, "encoding", "", encodingUsage)
	set.StringSliceVar(&opts.Missing, "missing", nil,
		"further `codes` for a missing value, such as -999, or \"\" for none (default: detect them)")
	set.Func("decimal-mark", "the `mark` of ambiguous numbers such as 1.234: point or comma", func(name string) error {
		return opts.DecimalMark.UnmarshalText([]byte(name))
	})
}

// loadExperiment reads the table, or the arrays that replace it.
func (f tableFlags) loadExperiment(cmd *cobra.Command, arrays dataFlags) (core.Experiment, *tabular.Data, error) {
	if err := checkRangeIfSet(cmd, "folds", f.options.Folds, maxFolds); err != nil {
		return core.Experiment{}, nil, err
	}
	data, err := f.readData(cmd, arrays)
	if err != nil {
		return core.Experiment{}, nil, addTableHint(err)
	}
	printNotes(cmd, formatNotes(data.Notes)...)
	title := filepath.Base(cmp.Or(f.data, arrays.features))
	if f.data == "-" {
		title = "Your table"
	}
	experiment := tabular.NewExperiment(title, data, f.options)
	open := experiment.Open
	experiment.Open = func(opts core.Options) (core.Problem, error) {
		problem, err := open(opts)
		return problem, addTableHint(err)
	}
	return experiment, data, nil
}

func (f tableFlags) readData(cmd *cobra.Command, arrays dataFlags) (*tabular.Data, error) {
	opts := f.readOptions
	opts.TaskType, opts.Split = tabular.TaskType(f.task), tabular.SplitMethod(f.split)
	opts.NoIDGroups = cmd.Flags().Changed("group")
	tableOnlyFlags := []string{"label", "ignore", "keep", "categorical", "group", "encoding", "decimal-mark"}
	hasTableOnlyFlag := slices.ContainsFunc(tableOnlyFlags, cmd.Flags().Changed)
	switch {
	case f.task != "" && opts.TaskType != tabular.Classification && opts.TaskType != tabular.Regression:
		return nil, core.Usagef("--task must be classification or regression, not %q", f.task)
	case f.split != "" && opts.Split != tabular.RandomSplit && opts.Split != tabular.TimeSplit:
		return nil, core.Usagef("--split must be random or time, not %q", f.split)
	case !(f.options.MaxMemoryGiB > 0):
		return nil, core.Usagef("--max-memory must be above 0, not %g", f.options.MaxMemoryGiB)
	case f.data != "" && opts.Label != "" && arrays == dataFlags{}:
		return tabular.ReadTable(f.data, cmd.InOrStdin(), opts)
	case arrays.features != "" && arrays.labels != "" && f.data == "" && !hasTableOnlyFlag:
		return tabular.ReadArrays(arrays.features, arrays.labels, opts)
	}
	return nil, core.Usagef("give either --data FILE and --label COLUMN, or --features X.npy and --labels y.npy")
}

const encodingUsage = "the `name` of the table's encoding, such as windows-1252 or shift_jis, if it is not Unicode"

// tableHints maps the errors and notes of the table readers to the flags that resolve them.
var tableHints = []struct {
	cause error
	hint  string
}{
	{table.ErrNotUTF8, "--encoding NAME reads other text, such as windows-1252"},
	{tabular.IgnoreColumn, "--ignore COLUMN leaves a column out"},
	{tabular.KeepColumn, "--keep COLUMN makes a column a feature as it is"},
	{tabular.ReadAsCategories, "--categorical COLUMN makes each different value a category"},
	{tabular.DeclareMissing,
		`--missing VALUES declares the codes for a missing value, and --missing "" that there are none`},
	{tabular.DeclareDecimalMark, "--decimal-mark point or --decimal-mark comma declares the decimal mark"},
	{tabular.ChooseGroup, `--group COLUMN groups the rows by one column, and --group "" by none`},
	{tabular.ChooseSplit, "--split random or --split time sets the split"},
	{tabular.RaiseMemoryLimit, "--max-memory GIB raises the limit"},
	{tabular.Classify, "--task classification makes each different label a class"},
	{tabular.Regress, "--task regression predicts the label as a quantity"},
	{tabular.FewerFolds, "--folds sets their number"},
	{tabular.UseTable, "use --data"},
	{tabular.UseArray, "use --features"},
}

func findTableHint(err error) string {
	var hint []string
	for _, entry := range tableHints {
		if errors.Is(err, entry.cause) {
			hint = append(hint, entry.hint)
		}
	}
	return strings.Join(hint, "; ")
}

// addTableHint appends to an error about a table, which may be nil, the flags that resolve it.
func addTableHint(err error) error {
	if errors.Is(err, table.ErrUnknownEncoding) {
		return core.Usagef("--encoding: %w; try a name such as windows-1252, utf-16le or shift_jis", err)
	}
	if hint := findTableHint(err); hint != "" {
		return fmt.Errorf("%w (%s)", err, hint)
	}
	return err
}

// formatNotes returns the text of each note, with the flag that resolves it.
func formatNotes(notes []tabular.Note) []string {
	var sentences []string
	for _, note := range notes {
		if hint := findTableHint(note.Remedy); hint != "" {
			note.Text += " " + hint + "."
		}
		sentences = append(sentences, note.Text)
	}
	return sentences
}
