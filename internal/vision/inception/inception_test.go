package inception

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nlpodyssey/safetensors"
)

// sampleWeights is a source that keeps the activations near 1 at any depth.
// A name always gives the same values.
func sampleWeights(name string, shape ...int) ([]float32, error) {
	var seed uint64
	for _, letter := range name {
		seed = 31*seed + uint64(letter)
	}
	size := 1
	for _, n := range shape {
		size *= n
	}
	center, spread := 0.0, 0.5
	switch {
	case strings.HasSuffix(name, "conv.weight"):
		spread = math.Sqrt(6 * float64(shape[0]) / float64(size))
	case strings.HasSuffix(name, "bn.weight"), strings.HasSuffix(name, "running_var"):
		center = 1
	}
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float32, size)
	for i := range values {
		values[i] = float32(center + spread*(2*random.Float64()-1))
	}
	return values, nil
}

func TestExtractorsAreIndependent(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the whole network")
	}
	network, err := newNetwork(sampleWeights)
	if err != nil {
		t.Fatal(err)
	}
	first, _ := sampleWeights("first", Side, Side, 3)
	second, _ := sampleWeights("second", Side, Side, 3)
	var fresh, before, reused []float32
	var group sync.WaitGroup
	group.Go(func() { fresh = network.NewExtractor().Extract(second) })
	extractor := network.NewExtractor()
	before, reused = extractor.Extract(first), extractor.Extract(second)
	group.Wait()
	if len(fresh) != FeatureCount || !slices.Equal(reused, fresh) {
		t.Error("the features depend on the previous image")
	}
	if slices.Equal(before, reused) {
		t.Error("two images have the same features")
	}
}

func TestArchitectureHasTorchvisionsSize(t *testing.T) {
	tensors, values := map[string]bool{}, 0
	layers := newArchitecture()
	err := layers.load(func(name string, shape ...int) ([]float32, error) {
		tensor, err := sampleWeights(name, shape...)
		tensors[name] = true
		if !strings.Contains(name, "running") {
			values += len(tensor)
		}
		return tensor, err
	}, "", inputShape)
	if err != nil || len(tensors) != 94*5 || values != 21_785_568 {
		t.Errorf("got %d tensors with %d parameters, and the error %v", len(tensors), values, err)
	}
}

// encodeCheckpoint returns a safetensors file of tensors of one value.
func encodeCheckpoint(t *testing.T, kind safetensors.DType, value float32, shapes map[string][]uint64) []byte {
	t.Helper()
	views := map[string]safetensors.TensorView{}
	for name, shape := range shapes {
		size := uint64(1)
		for _, n := range shape {
			size *= n
		}
		data := slices.Repeat(binary.LittleEndian.AppendUint32(nil, math.Float32bits(value)), int(size))
		view, err := safetensors.NewTensorView(kind, shape, data[:size*kind.Size()])
		if err != nil {
			t.Fatal(err)
		}
		views[name] = view
	}
	file, err := safetensors.Serialize(views, nil)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestLoadErrorsNameTheCause(t *testing.T) {
	const name = "Conv2d_1a_3x3"
	firstLayer := map[string][]uint64{name + ".conv.weight": {32, 3, 3, 3}}
	for _, part := range []string{"weight", "bias", "running_mean", "running_var"} {
		firstLayer[name+".bn."+part] = []uint64{32}
	}
	whole := encodeCheckpoint(t, safetensors.F32, 1, firstLayer)
	for _, c := range []struct {
		file     []byte
		expected string
	}{
		{nil, "not a safetensors file"},
		{[]byte("<!DOCTYPE html><title>Not found</title>"), "not a safetensors file"},
		{whole[:50], "truncated"},
		{whole[:len(whole)-1], "truncated"},
		{whole, "Conv2d_2a_3x3.conv.weight is missing"},
		{encodeCheckpoint(t, safetensors.F32, 1, map[string][]uint64{name + ".conv.weight": {3, 3, 3, 32}}), "not [32 3 3 3]"},
		{encodeCheckpoint(t, safetensors.F16, 1, firstLayer), "is F16"},
		{encodeCheckpoint(t, safetensors.F32, float32(math.NaN()), firstLayer), "holds NaN"},
		{encodeCheckpoint(t, safetensors.F32, -1, firstLayer), "negative variance"},
	} {
		path := filepath.Join(t.TempDir(), "model.safetensors")
		if err := os.WriteFile(path, c.file, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got %v, expected an error with the path and %q", err, c.expected)
		}
	}
}

func BenchmarkFeatures(b *testing.B) {
	network, err := newNetwork(sampleWeights)
	if err != nil {
		b.Fatal(err)
	}
	extractor := network.NewExtractor()
	pixels, _ := sampleWeights("pixels", Side, Side, 3)
	for b.Loop() {
		extractor.Extract(pixels)
	}
}
