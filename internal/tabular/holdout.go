package tabular

import (
	"math"

	"example.org/tunereg/experiments/softmax"
)

// SplitHoldout splits the data once, for a benchmark: about half of the rows train, but no
// more than about maxTrainingRows, and the rest are shared between validation and test.
// Every part has each class in proportion, duplicates of a row stay together, and the
// encoding is fitted on the training rows alone.
func (d *Data) SplitHoldout(seed uint64, maxTrainingRows int) softmax.Data {
	fraction := min(0.5, float64(maxTrainingRows)/float64(d.RowCount()))
	var training []int
	var heldOut [2][]int
	assignedCount := 0
	for _, groups := range d.stratifyGroups(seed) {
		trained := int(math.Ceil(fraction * float64(len(groups))))
		for _, group := range groups[:trained] {
			training = append(training, group...)
		}
		for _, group := range groups[trained:] {
			heldOut[assignedCount%2] = append(heldOut[assignedCount%2], group...)
			assignedCount++
		}
	}
	masked := d.maskOutliers(training)
	encoding := masked.fitEncoding(training, true)
	return softmax.Data{
		Classes:    len(d.Classes),
		Training:   masked.encodeExamples(training, encoding),
		Validation: masked.encodeExamples(heldOut[0], encoding),
		Test:       masked.encodeExamples(heldOut[1], encoding),
		Checksums:  map[string]string{"table": d.Checksum()},
	}
}
