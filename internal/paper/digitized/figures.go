// Package digitized holds the points of the paper's Figures 2 and 3. README.md describes how
// they were read from its images.
package digitized

import (
	_ "embed" // for the CSV files
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.org/tunereg/internal/paper"
)

var (
	//go:embed figure2-mnist.csv
	figure2CSV string
	//go:embed figure3.csv
	figure3CSV string
)

// The bound of Figure 2(b): Figure2Alpha·V − L̂ ≤ Figure2Slope·‖W‖².
const (
	Figure2Alpha = 0.365
	Figure2Slope = 8.6e-4
)

// A Model is one of the L2 models of MNIST in Figure 2.
type Model struct {
	// SquaredNorm is ‖W‖², and WeightedGap is Figure2Alpha·V − L̂.
	SquaredNorm, WeightedGap, TrainingLoss float64
}

// ValidationLoss returns V.
func (m Model) ValidationLoss() float64 { return (m.WeightedGap + m.TrainingLoss) / Figure2Alpha }

// Figure2 returns the 50 models, in order of increasing λ.
var Figure2 = sync.OnceValue(func() []Model {
	var models []Model
	for _, record := range slices.Backward(parseRecords(figure2CSV)) {
		models = append(models, Model{
			SquaredNorm:  parseFloat(record[1]),
			WeightedGap:  parseFloat(record[2]),
			TrainingLoss: parseFloat(record[3]),
		})
	}
	return models
})

// A Point is the mean best validation loss after Step trainings.
type Point struct {
	Step int
	Loss float64
}

type curveKey struct{ problem, tuner, space string }

// overlaps lists the curves that another one covers from a step on.
var overlaps = []struct {
	covered, visible curveKey
	firstStep        int
}{
	{curveKey{paper.Coins, paper.TuneReg, paper.Informed}, curveKey{paper.Coins, paper.TuneReg, paper.Full}, 3},
	{curveKey{paper.Flowers, paper.Random, paper.Full}, curveKey{paper.Flowers, paper.GP, paper.Full}, 18},
}

var figure3 = sync.OnceValue(func() map[curveKey][]Point {
	curves := map[curveKey][]Point{}
	for _, record := range parseRecords(figure3CSV) {
		key := curveKey{record[0], record[1], record[2]}
		curves[key] = append(curves[key], Point{Step: int(parseFloat(record[3])), Loss: parseFloat(record[4])})
	}
	for _, overlap := range overlaps {
		for _, point := range curves[overlap.visible] {
			if point.Step >= overlap.firstStep {
				curves[overlap.covered] = append(curves[overlap.covered], point)
			}
		}
	}
	return curves
})

// Curve returns the published points of one curve of Figure 3, in order of step.
func Curve(problem, tuner, space string) []Point { return figure3()[curveKey{problem, tuner, space}] }

// parseRecords returns the rows of an embedded file, without its header.
func parseRecords(text string) [][]string {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		panic(err)
	}
	return records[1:]
}

func parseFloat(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(err)
	}
	return value
}
