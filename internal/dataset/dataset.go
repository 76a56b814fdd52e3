// Package dataset loads labelled features, built in or the user's, for the
// experiments that train a softmax classifier on them.
package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/files/npy"
)

// ErrMissingClass reports a class that is absent from the training set.
var ErrMissingClass = errors.New("the split leaves no training example")

// A Set holds all the examples of a task, before any split. It is shared
// between problems, and never modified.
type Set struct {
	softmax.Examples
	// Classes holds the original label of each class, in increasing order.
	Classes []int64
	// LabelsFile names the file that the labels came from.
	LabelsFile string
	checksums  map[string]string
}

// Read loads a matrix of features and a label for each of its rows.
func Read(files fs.FS, featuresFile, labelsFile string) (*Set, error) {
	features, err := npy.ReadMatrix(files, featuresFile)
	if err != nil {
		return nil, err
	}
	labels, err := npy.ReadIntegers(files, labelsFile)
	if err != nil {
		return nil, err
	}
	if len(labels) != features.Rows {
		return nil, fmt.Errorf("%s has %d rows, but %s has %d labels", featuresFile, features.Rows, labelsFile, len(labels))
	}
	set := New(features.Values, labels, labelsFile)
	if len(set.Classes) == 1 {
		return nil, fmt.Errorf("%s: every label is %d; a classifier needs two classes or more", labelsFile, set.Classes[0])
	}
	return set, nil
}

// New returns the set of one or more labels and their features, row by row.
func New(features []float32, labels []int64, labelsFile string) *Set {
	classes := slices.Compact(slices.Sorted(slices.Values(labels)))
	indices := make([]int, len(labels))
	for i, label := range labels {
		indices[i], _ = slices.BinarySearch(classes, label)
	}
	return &Set{
		Examples:   softmax.Examples{Width: len(features) / len(labels), Features: features, Labels: indices},
		Classes:    classes,
		LabelsFile: labelsFile,
		checksums:  computeChecksums(features, indices),
	}
}

// computeChecksums hashes the decoded values, so that the checksums are
// independent of a file's element type, layout and compression.
func computeChecksums(features []float32, classes []int) map[string]string {
	const chunk = 1 << 13
	featuresHash, classesHash := sha256.New(), sha256.New()
	buffer := make([]byte, 4*chunk)
	for part := range slices.Chunk(features, chunk) {
		for i, value := range part {
			binary.LittleEndian.PutUint32(buffer[4*i:], math.Float32bits(value))
		}
		featuresHash.Write(buffer[:4*len(part)])
	}
	for _, class := range classes {
		classesHash.Write(binary.LittleEndian.AppendUint64(buffer[:0], uint64(class)))
	}
	return map[string]string{"features": hex.EncodeToString(featuresHash.Sum(nil)), "labels": hex.EncodeToString(classesHash.Sum(nil))}
}

// Split returns the data with the given training and validation sets. It
// returns ErrMissingClass if a class has no training example.
func (s *Set) Split(training, validation softmax.Examples) (softmax.Data, error) {
	if class := slices.Index(s.CountByClass(training), 0); class >= 0 {
		return softmax.Data{}, fmt.Errorf("%s: %w with label %d, of which there are %d in all",
			s.LabelsFile, ErrMissingClass, s.Classes[class], s.CountByClass(s.Examples)[class])
	}
	return softmax.Data{Classes: len(s.Classes), Training: training, Validation: validation, Checksums: s.Checksums()}, nil
}

// SplitEvenly splits the set in two at random. With an odd size, the training
// set is the larger.
func (s *Set) SplitEvenly(random *rand.Rand) (softmax.Data, error) {
	order, cut := random.Perm(s.Len()), (s.Len()+1)/2
	return s.Split(s.Select(order[:cut]), s.Select(order[cut:]))
}

// CountByClass returns the number of examples of each class in a subset.
func (s *Set) CountByClass(part softmax.Examples) []int {
	counts := make([]int, len(s.Classes))
	for _, class := range part.Labels {
		counts[class]++
	}
	return counts
}

// Checksums returns the SHA-256 of the features, as little-endian float32 row by
// row, and of the classes, as little-endian int64 counted from 0.
func (s *Set) Checksums() map[string]string { return maps.Clone(s.checksums) }
