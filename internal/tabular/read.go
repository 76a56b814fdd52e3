package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/files/table"
)

// FileOptions say how the cells of a file are written.
type FileOptions struct {
	// Encoding is that of the file, if it is not Unicode.
	Encoding string
	// DecimalMark, if set, decides numbers such as 1.234.
	DecimalMark table.Mark
	// Missing, if not nil, lists all further codes for a missing value, and disables the
	// detection of sentinels.
	Missing []string
}

func (o FileOptions) newTableOptions(requiredNames ...string) table.Options {
	return table.Options{
		Need: requiredNames, Encoding: o.Encoding, DecimalMark: o.DecimalMark, Missing: o.Missing,
		EmptyRows: true, ExactNames: true, Units: true,
	}
}

// ReadOptions say what the user knows about a table.
type ReadOptions struct {
	FileOptions
	// Label names the column to predict.
	Label string
	// TaskType says what the label is.
	TaskType TaskType
	// Split says how the rows are split.
	Split SplitMethod
	// Group names a column whose equal values keep rows in one part. If it is empty, each id
	// column does, unless NoIDGroups is set.
	Group      string
	NoIDGroups bool
	// Ignore names columns that are not features, Keep those that are features whatever they
	// look like, and Categorical those that are categories. An entry is a column's name or,
	// if there is no such column, a comma-separated list of names.
	Ignore, Keep, Categorical []string
}

// ReadTable reads a CSV or TSV file, or stdin if path is "-". Its error lists all the
// errors of the file.
func ReadTable(path string, stdin io.Reader, opts ReadOptions) (*Data, error) {
	tableOptions := opts.newTableOptions(opts.Label)
	tableOptions.Optional = opts.listCandidateNames()
	t, err := table.ReadFile(path, stdin, tableOptions)
	if err != nil {
		return nil, err
	}
	roles, err := assignRoles(t, opts)
	if err != nil {
		return nil, err
	}
	label := t.Column(opts.Label)
	if err := t.CheckHeader(label); err != nil {
		return nil, err
	}

	d := &Data{Features: Features{lines: listLines(t)}, missingCodes: opts.Missing}
	errs := []error{d.readLabels(t, label, opts)}
	var columns []feature
	for _, column := range t.Columns {
		if role := roles[column]; role == "" || role.isFeature() {
			f, err := readFeature(column, role)
			f.detectsSentinels = role == "" && opts.Missing == nil
			columns, errs = append(columns, f), append(errs, err)
		}
	}
	groupKeys, err := readGroupKeys(t, roles, opts)
	if err := t.Check(append(errs, err)...); err != nil {
		return nil, err
	}

	err = d.setColumns(columns)
	if err == nil {
		err = d.analyzeRows(groupKeys, findTimeColumns(t, roles), opts.Split)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name, err)
	}
	return d, nil
}

func readFeature(column *table.Column, declared role) (feature, error) {
	switch declared {
	case categoricalRole:
		return readColumnAs(Categories, column)
	case keptRole:
		return readKeptColumn(column)
	default:
		return inferColumn(column)
	}
}

func listLines(t *table.Table) []int {
	lines := make([]int, t.Rows())
	for row := range lines {
		lines[row] = t.Line(row)
	}
	return lines
}

// compareNames orders columns, so that no result depends on their order in the file.
func compareNames(a, b string) int {
	return cmp.Or(strings.Compare(table.NormalizeName(a), table.NormalizeName(b)), strings.Compare(a, b))
}

// setColumns keeps the features, and notes the other columns.
func (d *Data) setColumns(columns []feature) error {
	slices.SortFunc(columns, func(a, b feature) int { return compareNames(a.name, b.name) })
	var excluded []string
	for _, f := range columns {
		if f.kind.isFeature() {
			d.columns = append(d.columns, f)
		} else {
			excluded = append(excluded, fmt.Sprintf("%q (%s)", f.name, f.kind))
		}
	}
	switch {
	case len(columns) == 0:
		return errors.New("there is no feature beside the label")
	case len(d.columns) == 0:
		return KeepColumn.attachTo(fmt.Errorf("there is no feature beside the label, only %s", formatList(excluded)))
	case len(excluded) > 0:
		d.addNote(KeepColumn, "Not used as features: %s.", formatList(excluded))
	}
	d.replaceSentinels(d.missingCodes)
	for _, f := range columns {
		d.Schema = append(d.Schema, d.describeColumn(f))
	}
	for _, f := range d.columns {
		if pair := findNearDuplicates(f.categories); pair != nil {
			d.addNote(NoRemedy, "In %q, %q and %q are two categories.", f.name, pair[0], pair[1])
		}
		if f.isTargetEncoded() {
			d.addNote(NoRemedy, "%q has %d categories, more than %d, so their weights are fitted by target encoding.",
				f.name, len(f.categories), maxOneHotCategories)
		}
	}
	return nil
}

func (d *Data) describeColumn(f feature) ColumnSchema {
	schema := ColumnSchema{Name: f.name, Kind: f.kind}
	if !f.kind.isFeature() {
		return schema
	}
	schema.Unit, schema.Categories = f.format.Unit, len(f.categories)
	for row, value := range f.values {
		if math.IsNaN(value) && d.hasLabel(row) {
			schema.Missing++
		}
	}
	return schema
}

// ReadArrays reads a matrix of features and its labels from .npy files. Of the options, only
// TaskType, Split and Missing apply.
func ReadArrays(featuresPath, labelsPath string, opts ReadOptions) (*Data, error) {
	features, featuresErr := readArray(featuresPath)
	numbers, cells, labelsErr := npy.ReadLabels(npy.Disk, labelsPath)
	if err := cmp.Or(featuresErr, labelsErr); err != nil {
		return nil, err
	}
	for _, number := range numbers {
		cells = append(cells, strconv.FormatFloat(number+0, 'f', -1, 64)) // −0 + 0 is 0
	}
	if len(cells) != features.RowCount() {
		return nil, fmt.Errorf("%s has %d rows, but %s has %d labels",
			featuresPath, features.RowCount(), labelsPath, len(cells))
	}
	for row, cell := range cells {
		if slices.Contains(opts.Missing, cell) {
			cells[row] = ""
		}
	}
	d := &Data{Features: features, missingCodes: opts.Missing}
	text, err := table.ParseText(cells)
	if err == nil {
		err = d.setLabels(labelColumn{text: text, numbers: numbers}, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", labelsPath, err)
	}
	for j := range d.columns {
		d.columns[j].detectsSentinels = opts.Missing == nil
	}
	d.replaceSentinels(opts.Missing)
	return d, d.analyzeRows(nil, nil, opts.Split)
}

func readArray(path string) (Features, error) {
	columns, err := npy.ReadColumns(npy.Disk, path)
	var f Features
	for _, values := range columns {
		f.columns = append(f.columns, feature{kind: Numbers, values: values})
	}
	return f, err
}

// analyzeRows decides how the labelled rows are grouped and ordered for the split.
func (d *Data) analyzeRows(groupKeys []groupKey, timeColumns []*table.Column, method SplitMethod) error {
	rows := d.listLabelledRows()
	var unlabelledLocations []string
	for row := range d.RowCount() {
		if !d.hasLabel(row) {
			unlabelledLocations = append(unlabelledLocations, d.formatLocation(row))
		}
	}
	if len(unlabelledLocations) > 0 {
		d.addNote(NoRemedy, "Skipped %s without a label: %s.",
			formatRowCount(len(unlabelledLocations)), formatList(unlabelledLocations))
	}
	originals := d.findOriginals(rows)
	uniqueRows := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return originals[row] != row })
	if duplicateCount := len(rows) - len(uniqueRows); duplicateCount > 0 {
		d.addNote(NoRemedy, "Found %s with the same features as another. Duplicates stay in one part of the split.",
			formatRowCount(duplicateCount))
	}
	if err := d.setGroups(rows, originals, groupKeys); err != nil {
		return err
	}
	if err := d.setTimes(uniqueRows, timeColumns, method); err != nil {
		return err
	}
	if d.times == nil {
		d.noteSmallClasses()
	}
	d.noteLeakage(uniqueRows)
	return nil
}
