package exact

import (
	"slices"
)

// Examples is a matrix of features with labels or targets, as in package softmax.
type Examples struct {
	// Width is the number of features in a row.
	Width int
	// Features is in row-major order.
	Features []float32
	// Labels holds the zero-based class indices. It is nil for a regression.
	Labels []int
	// Targets holds the regression targets.
	Targets []float64
}

// A Design holds examples in the solver's format: centred, in float64, with a last column of
// ones for the bias. It is immutable, so solvers may share it.
//
// A model's parameters are width+1 consecutive values for each output.
type Design struct {
	rows, width int
	// classes is 0 for a regression.
	classes int
	// outputs is 1 for a regression, and for two classes whose first logit is fixed at 0.
	outputs int
	panels  []panel
	labels  []int
	targets []float64
	// means and variances are those of the training set's features.
	means, variances []float64
	// moments holds, for each output, the mean of the rows times the indicator of that
	// output's class. Its inner product with the parameters is the mean logit of the labels.
	moments []float64
	// classFractions holds the fraction of the rows in each class.
	classFractions []float64
}

// A panel is a range of rows in column-major order. It stays in the cache between the product
// that computes its predictions and the one that computes its gradient.
type panel struct {
	first, rows int
	columns     [][]float64
}

const (
	panelValues  = 1 << 15
	minPanelRows = 64
	maxPanelRows = 512
)

// NewDesign prepares a training set. classes is 0 for a regression. Two classes share one
// column of weights, unless withTerms is true, which a Penalty with a Term requires.
func NewDesign(e Examples, classes int, withTerms bool) *Design {
	d := &Design{width: e.Width, classes: classes, outputs: countOutputs(classes, withTerms)}
	d.means = computeColumnMeans(e)
	d.loadExamples(e)
	d.computeVariances()
	d.countLabels()
	return d
}

func countOutputs(classes int, withTerms bool) int {
	if classes == 0 || classes == 2 && !withTerms {
		return 1
	}
	return classes
}

// NewHeldOut prepares examples on which to score the models of the training set d.
func (d *Design) NewHeldOut(e Examples) *Design {
	heldOut := &Design{width: d.width, classes: d.classes, outputs: d.outputs, means: d.means}
	heldOut.loadExamples(e)
	return heldOut
}

// Means returns the mean of each feature, by which a Model's inputs are centred.
func (d *Design) Means() []float64 { return d.means }

func computeColumnMeans(e Examples) []float64 {
	means := make([]float64, e.Width)
	for row := range slices.Chunk(e.Features, e.Width) {
		for j, value := range row {
			means[j] += float64(value)
		}
	}
	for j := range means {
		means[j] /= float64(len(e.Features) / e.Width)
	}
	return means
}

func (d *Design) loadExamples(e Examples) {
	d.rows, d.labels, d.targets = len(e.Features)/d.width, e.Labels, e.Targets
	const vector = 8
	maxRows := min(max(panelValues/d.width/vector*vector, minPanelRows), maxPanelRows)
	for first := 0; first < d.rows; {
		p := panel{first: first, rows: d.rows - first}
		if p.rows > maxRows+maxRows/2 {
			p.rows = maxRows
		}
		p.columns = newMatrix(d.width+1, p.rows)
		features := e.Features[first*d.width:]
		for j, mean := range d.means {
			column := p.columns[j]
			for i := range column {
				column[i] = float64(features[i*d.width+j]) - mean
			}
		}
		fillValues(p.columns[d.width], 1)
		d.panels = append(d.panels, p)
		first += p.rows
	}
}

func (d *Design) computeVariances() {
	d.variances = make([]float64, d.width)
	for _, p := range d.panels {
		for j := range d.variances {
			d.variances[j] += computeSquaredNorm(p.columns[j]) / float64(d.rows)
		}
	}
	for j, variance := range d.variances {
		if variance == 0 {
			d.variances[j] = 1 // the weight of a constant column stays 0 at any scale
		}
	}
}

func (d *Design) countLabels() {
	if d.classes == 0 {
		return
	}
	d.classFractions = make([]float64, d.classes)
	d.moments = make([]float64, d.size())
	fraction := 1 / float64(d.rows)
	var work workspace
	for _, p := range d.panels {
		indicators := work.allocateScores(d.classes, p.rows)
		for i, label := range d.labels[p.first:][:p.rows] {
			indicators[label][i] = fraction
			d.classFractions[label] += fraction
		}
		p.addMoments(d.splitByOutput(d.moments), indicators[d.firstClass():])
	}
}

// size returns the number of a model's parameters.
func (d *Design) size() int { return d.outputs * (d.width + 1) }

// firstClass returns the class of the first output.
func (d *Design) firstClass() int { return max(0, d.classes-d.outputs) }

// splitByOutput returns views of the weights and bias of each output.
func (d *Design) splitByOutput(parameters []float64) [][]float64 {
	return reshapeRows(parameters, d.outputs, d.width+1)
}

// EstimateBytes returns the memory of a Design, its held-out rows and one Solver whose
// Hessian has its initial budget. classes is 0 for a regression.
func EstimateBytes(rows, heldOutRows, width, classes int) float64 {
	const (
		bytesPerValue = 8
		// Each secant and each cached solution has two vectors, and a step has about 16.
		parameterVectors = 2*maxSecants + 2*maxSolutions + 16
	)
	d := &Design{rows: rows, width: width, classes: classes, outputs: countOutputs(classes, false)}
	blockRows := countRowsWithinBudget(rows, width, newHessian(d).budget/float64(d.outputs))
	rank := min(blockRows, width)

	features := (rows + heldOutRows) * (width + 1)
	probabilities := rows * d.outputs
	blocks := blockRows*width + d.outputs*rank*(width+rank)
	return bytesPerValue * float64(features+probabilities+blocks+parameterVectors*d.size())
}
