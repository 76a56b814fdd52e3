package mnist

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.org/tunereg/core"
	"example.org/tunereg/experiments/softmax"
	"example.org/tunereg/internal/dataset"
	"example.org/tunereg/internal/vision/lenet"
)

// networkSetting selects the features of one of the Networks instead of the
// built-in ones.
const networkSetting = "network"

// Networks names the LeNets other than the built-in one: three calibration
// candidates, Slim and Tutorial. Their features are too large to embed, so they
// are computed from the networks' weights and stored in the user's cache
// directory.
var Networks = []string{lenet.Plain.Name, lenet.PlainLong.Name, lenet.Dropout.Name, lenet.Slim.Name, lenet.Tutorial.Name}

var cachedSource dataset.Source

// NetworkDir returns the directory that holds the three files of one of the
// Networks.
func NetworkDir(network string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "tunereg", network), err
}

// LoadNetwork is Load for the features of one of the Networks. The data is
// identified by the checksums of the weights and images that it was computed
// from, since the last bits of the features may depend on the processor.
func LoadNetwork(network string) (softmax.Data, error) {
	if !slices.Contains(Networks, network) {
		known := strings.Join(append([]string{lenet.BuiltIn.Name}, Networks...), ", ")
		return softmax.Data{}, core.Usagef("unknown network %q: choose from %s", network, known)
	}
	set, inputs, err := readCachedFeatures(network)
	if err != nil {
		const format = "%w: `make networks` computes the features of %s (%w)"
		return softmax.Data{}, fmt.Errorf(format, core.ErrNoData, network, err)
	}
	data, err := splitByPosition(set)
	if err != nil {
		return softmax.Data{}, err
	}
	recipe, _ := lenet.FindRecipe(network)
	data.Training = sliceRows(data.Training, recipe.FirstImage, data.Training.Len())
	data.Checksums = inputs
	return data, err
}

func readCachedFeatures(network string) (set *dataset.Set, inputs map[string]string, err error) {
	dir, err := NetworkDir(network)
	if err != nil {
		return nil, nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, RecordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("they are not in %s", dir)
	}
	var record struct {
		Inputs map[string]string `json:"input_sha256"`
		Values map[string]string `json:"value_sha256"`
	}
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	if err != nil {
		return nil, nil, err
	}
	files := core.Options{Features: filepath.Join(dir, FeaturesFile), Labels: filepath.Join(dir, LabelsFile)}
	if set, err = cachedSource.Load(files); err != nil {
		return nil, nil, err
	}
	if !maps.Equal(set.Checksums(), record.Values) {
		return nil, nil, fmt.Errorf("those in %s do not match their record", dir)
	}
	return set, record.Inputs, nil
}
