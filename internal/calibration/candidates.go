package calibration

import (
	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/vision/lenet"
)

// The candidates. In each list the first is that of the text protocol.
var (
	networks = []string{lenet.BuiltIn.Name, lenet.Plain.Name, lenet.Dropout.Name, lenet.PlainLong.Name}
	rates    = []string{"0.1", "0.3", "1"}

	normRanges      = []core.Range{{Min: 0.1, Max: 100, Log: true}, {Min: 1, Max: 1000, Log: true}}
	smoothingRanges = []core.Range{
		{Min: 0, Max: 1}, {Min: 0, Max: 0.1}, {Min: 1e-3, Max: 0.1, Log: true}, {Min: 1e-4, Max: 1, Log: true},
	}
	dropoutRange = core.Range{Min: 0, Max: 1}
)

const (
	networkSetting = "network"
	rateSetting    = "learning_rate"
)

// ranges is a candidate for Table 1's grids or for a search space. L1 and L2 share a range.
type ranges struct{ norms, smoothing core.Range }

// textSpaces holds the search spaces of the paper's §5.3.
var textSpaces = map[string]ranges{
	paper.Full:     {norms: core.Range{Min: 0.1, Max: 100}, smoothing: smoothingRanges[0]},
	paper.Informed: {norms: normRanges[0], smoothing: smoothingRanges[1]},
}

func (r ranges) byName() core.Ranges {
	return core.Ranges{paper.L1: r.norms, paper.L2: r.norms, paper.Smoothing: r.smoothing}
}

// space returns the ranges in the order of paper.Regularizers.
func (r ranges) space() core.Space { return core.Space{r.norms, r.norms, r.smoothing, dropoutRange} }

func gridCandidates() []ranges {
	var candidates []ranges
	for _, norms := range normRanges {
		for _, smoothing := range smoothingRanges {
			candidates = append(candidates, ranges{norms: norms, smoothing: smoothing})
		}
	}
	return candidates
}

// spaceCandidates returns each of the gridCandidates with the norms on a log and on a linear scale.
func spaceCandidates() []ranges {
	candidates := gridCandidates()
	for _, linear := range gridCandidates() {
		linear.norms.Log = false
		candidates = append(candidates, linear)
	}
	return candidates
}
