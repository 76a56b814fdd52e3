package features

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/mnist"
	"example.org/tunereg/internal/files/checksum"
	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/files/output"
	"example.org/tunereg/internal/vision/lenet"
)

var mnistLayout = layout{features: mnist.FeaturesFile, labels: mnist.LabelsFile, record: mnist.RecordFile}

// Training selects the LeNet to train.
type Training struct {
	// Network is "lenet", the source of the built-in features, or one of
	// mnist.Networks.
	Network string
	// Seed seeds the initial weights, the shuffles and the dropout masks.
	Seed uint64
	// Epochs, unless it is 0, overrides the recipe's training length.
	Epochs int
}

// ExtractMNIST trains a LeNet and writes its hidden activations into outputDir.
// imageDir holds the four IDX files; if it is empty, they are downloaded.
//
// For one of mnist.Networks the weights are written too, as float16, and the
// features are those of the rounded weights.
func (j *Job) ExtractMNIST(ctx context.Context, imageDir, outputDir string, training Training) (Summary, error) {
	recipe, found := lenet.FindRecipe(training.Network)
	if !found {
		known := strings.Join(append([]string{lenet.BuiltIn.Name}, mnist.Networks...), ", ")
		return Summary{}, core.Usagef("unknown network %q: choose from %s", training.Network, known)
	}
	digits, err := j.readDigits(ctx, imageDir)
	if err != nil {
		return Summary{}, err
	}
	weightsName := formatWeightsName(recipe.Name)
	to, err := mnistLayout.openDestination(outputDir, []string{formatWeightsName("lenet-*")})
	if err != nil {
		return Summary{}, err
	}

	fmt.Fprintf(j.log, "Training a LeNet on %d images\n", len(digits.trainLabels))
	network, err := lenet.Train(ctx, recipe, digits.trainImages, digits.trainLabels, lenet.Options{
		Seed:    training.Seed,
		Epochs:  training.Epochs,
		Workers: j.workers,
		Progress: func(epoch, epochs int, loss float64) {
			fmt.Fprintf(j.log, "Epoch %d of %d: training loss %.4f\n", epoch, epochs, loss)
		},
	})
	if err != nil {
		return Summary{}, err
	}
	extra := output.Files{}
	savesWeights := slices.Contains(mnist.Networks, recipe.Name)
	if savesWeights {
		if network, extra[weightsName], err = quantizeNetwork(recipe, network); err != nil {
			return Summary{}, err
		}
	}

	result, err := j.inferFeatures(ctx, network, digits)
	if err != nil {
		return Summary{}, err
	}
	training.fillRecord(&result.record)
	if savesWeights {
		result.record.Inputs[weightsInput] = fmt.Sprintf("%x", sha256.Sum256(extra[weightsName]))
	}
	summary, err := to.save(result, extra)
	if savesWeights {
		summary.Weights = filepath.Join(outputDir, weightsName)
	}
	return summary, err
}

func (t Training) fillRecord(r *record) {
	r.Command = fmt.Sprintf("tunereg features mnist --network %s --seed %d", t.Network, t.Seed)
	r.Settings = map[string]any{"network": t.Network, "seed": t.Seed}
	if t.Epochs > 0 {
		r.Command += fmt.Sprintf(" --epochs %d", t.Epochs)
		r.Settings["epochs"] = t.Epochs
	}
}

// quantizeNetwork rounds a network's weights to float16, and also returns them
// as an .npy file.
func quantizeNetwork(recipe lenet.Recipe, network *lenet.Network) (*lenet.Network, []byte, error) {
	values := network.Parameters()
	roundToFloat16(values)
	var file bytes.Buffer
	if err := (npy.Matrix{Rows: 1, Columns: len(values), Values: values}).WriteFloat16(&file); err != nil {
		return nil, nil, err
	}
	rounded, err := lenet.Restore(recipe, values)
	return rounded, file.Bytes(), err
}

// inferFeatures returns the hidden activations of the training images and then
// the test images.
func (j *Job) inferFeatures(ctx context.Context, network *lenet.Network, d digits) (*extraction, error) {
	hidden, predicted, err := network.Infer(ctx, slices.Concat(d.trainImages, d.testImages), j.workers)
	if err != nil {
		return nil, err
	}
	labels := slices.Concat(d.trainLabels, d.testLabels)
	result := &extraction{
		features:    npy.Matrix{Rows: len(labels), Columns: len(hidden) / len(labels), Values: hidden},
		useFloat16:  true,
		writeLabels: func(w io.Writer) error { return npy.WriteBytes(w, labels) },
		record: record{
			Inputs:       j.listDigitChecksums(),
			TestAccuracy: computeAccuracy(predicted[len(d.trainLabels):], d.testLabels),
		},
	}
	for _, label := range labels {
		result.labels = append(result.labels, int64(label))
	}
	return result, nil
}

func computeAccuracy(predicted, labels []byte) float64 {
	correct := 0
	for i, label := range labels {
		if predicted[i] == label {
			correct++
		}
	}
	return float64(correct) / float64(len(labels))
}

// weightsInput is the key of the weights' checksum in a record.
const weightsInput = "weights"

func formatWeightsName(network string) string { return network + ".npy" }

// CacheNetworkFeatures computes the features of one of mnist.Networks from its file in
// weightsDir, and stores them in mnist.NetworkDir. It does nothing if they are
// up to date. imageDir is as for MNIST.
func (j *Job) CacheNetworkFeatures(ctx context.Context, name, imageDir, weightsDir string) error {
	dir, err := mnist.NetworkDir(name)
	if err != nil {
		return err
	}
	path := filepath.Join(weightsDir, formatWeightsName(name))
	inputs := j.listDigitChecksums()
	if inputs[weightsInput], err = checksum.HashFile(path); err != nil {
		return err
	}
	if cached, err := mnist.LoadNetwork(name); err == nil && maps.Equal(cached.Checksums, inputs) {
		return nil
	}
	network, err := readNetwork(name, path)
	if err != nil {
		return err
	}
	digits, err := j.readDigits(ctx, imageDir)
	if err != nil {
		return err
	}

	fmt.Fprintf(j.log, "Computing the features of %s into %s\n", name, dir)
	result, err := j.inferFeatures(ctx, network, digits)
	if err != nil {
		return err
	}
	fmt.Fprintf(j.log, "Its test accuracy is %.2f%%\n", 100*result.record.TestAccuracy)
	result.record.Command = "tunereg features networks"
	result.record.Inputs = inputs
	result.record.Settings = map[string]any{"network": name}
	files, _, err := result.encode(mnistLayout)
	if err != nil {
		return err
	}
	// A partly written directory fails the record's checksums, and is recomputed.
	for file, content := range files {
		if err := output.ReplaceFile(filepath.Join(dir, file), output.Bytes(content)); err != nil {
			return err
		}
	}
	return nil
}

func readNetwork(name, path string) (*lenet.Network, error) {
	weights, err := npy.ReadMatrix(npy.Disk, path)
	if err != nil {
		return nil, err
	}
	recipe, _ := lenet.FindRecipe(name)
	network, err := lenet.Restore(recipe, weights.Values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return network, nil
}
