package features

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/mnist"
	"example.org/tunereg/internal/dataset"
	"example.org/tunereg/internal/files/npy"
	"example.org/tunereg/internal/vision/lenet"
)

// makeBarImages returns IDX files of n images, in which class 0 has a bright
// top half and class 1 a bright bottom half.
func makeBarImages(n byte) (images, labels []byte) {
	const half = lenet.Side * lenet.Side / 2
	images, labels = []byte{0, 0, 8, 3, 0, 0, 0, n, 0, 0, 0, lenet.Side, 0, 0, 0, lenet.Side}, []byte{0, 0, 8, 1, 0, 0, 0, n}
	for i := range n {
		images = slices.Concat(images, slices.Repeat([]byte{255 * (1 - i%2)}, half), slices.Repeat([]byte{255 * (i % 2)}, half))
		labels = append(labels, i%2)
	}
	return images, labels
}

var (
	trainImages, trainLabels = makeBarImages(60)
	testImages, testLabels   = makeBarImages(10)
)

func newDigitsFixture(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t)
	for i, content := range [][]byte{trainImages, trainLabels, testImages, testLabels} {
		f.digits[i] = idxFile{f.serve(newOfficialSources().digits[i].gzipped.Name, compress(content)), computeSHA256(content)}
	}
	return f
}

func TestMNIST(t *testing.T) {
	f := newDigitsFixture(t)
	own := Training{Network: lenet.BuiltIn.Name}
	downloaded := f.mustRun(f.newMNISTTask("", own))
	data, err := mnist.Load(core.Options{Features: filepath.Join(f.out, mnist.FeaturesFile), Labels: filepath.Join(f.out, mnist.LabelsFile)})
	f.checkNoError(err)
	if downloaded.TestAccuracy != 1 || data.Training.Len() != 60 || !maps.Equal(data.Checksums, downloaded.Values) {
		t.Errorf("%d training examples, with the record %+v", data.Training.Len(), downloaded)
	}

	files := map[string][]byte{
		"train-images-idx3-ubyte.gz": compress(trainImages),
		"train-labels-idx1-ubyte":    trainLabels,
		"t10k-images.idx3-ubyte":     testImages,
		"t10k-labels-idx1-ubyte.gz":  testLabels,
	}
	dir := f.writeTempDir(files)
	f.workers = 1
	if local := f.mustRun(f.newMNISTTask(dir, own)); !maps.Equal(local.Values, downloaded.Values) {
		t.Error("a directory and a download gave different features")
	}
	reseeded := f.mustRun(f.newMNISTTask(dir, Training{Network: own.Network, Seed: 1}))
	if maps.Equal(reseeded.Values, downloaded.Values) {
		t.Error("another seed gave the same features")
	}

	f.mustFailWith(core.ErrUsage, f.newMNISTTask(dir, Training{Network: "alexnet"}))
	f.mustFailMentioning("train-images-idx3-ubyte nor its .gz", f.newMNISTTask(t.TempDir(), own))
	files["train-labels-idx1-ubyte"] = testLabels
	f.mustFailMentioning("train-labels-idx1-ubyte is truncated, or is not MNIST's", f.newMNISTTask(f.writeTempDir(files), own))
	files["train-images-idx3-ubyte.gz"] = compress(trainImages)[:50]
	f.mustFailMentioning("train-images-idx3-ubyte.gz is truncated", f.newMNISTTask(f.writeTempDir(files), own))
}

func TestCachedFeaturesFollowNetworkWeights(t *testing.T) {
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	f := newDigitsFixture(t)
	name := lenet.Tutorial.Name
	opts := core.Options{Regularizers: []string{"l2"}, Settings: map[string]string{"network": name}}
	checkNoData := func(when string) {
		t.Helper()
		if _, err := mnist.Load(opts); !errors.Is(err, core.ErrNoData) {
			t.Errorf("%s, loading gives %v", when, err)
		}
	}
	// compute reports whether there was work to do, and checks the result against a training's record.
	compute := func(trained record) bool {
		t.Helper()
		f.log.Reset()
		f.checkNoError(f.CacheNetworkFeatures(t.Context(), name, "", f.out))
		problem, err := mnist.Experiment().Open(opts)
		f.checkNoError(err)
		if got := problem.Describe(); !maps.Equal(got.Data, trained.Inputs) || got.Settings["network"] != name {
			t.Errorf("the problem is %+v, expected the data %v", got, trained.Inputs)
		}
		return strings.Contains(f.log.String(), "Computing")
	}

	checkNoData("at first")
	trained := f.mustRun(f.newMNISTTask("", Training{Network: name, Epochs: 1}))
	if first, second := compute(trained), compute(trained); !first || second {
		t.Errorf("the first call computed features: %v; the second: %v", first, second)
	}
	dir, err := mnist.NetworkDir(name)
	f.checkNoError(err)
	cached := filepath.Join(dir, mnist.FeaturesFile)
	set, err := dataset.Read(npy.Disk, cached, filepath.Join(dir, mnist.LabelsFile))
	f.checkNoError(err)
	if !maps.Equal(set.Checksums(), trained.Values) {
		t.Error("the stored weights give other features than the training wrote")
	}

	retrained := f.mustRun(f.newMNISTTask("", Training{Network: name, Epochs: 1, Seed: 1}))
	f.checkNoError(os.Rename(filepath.Join(f.out, mnist.FeaturesFile), cached))
	checkNoData("with another network's features in the cache")
	if !compute(retrained) {
		t.Error("new weights were not detected")
	}
}
