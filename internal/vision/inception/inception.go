// Package inception runs Inception-v3 (Szegedy et al., 2016) as far as its pooled
// features, with weights named as in torchvision and timm.
package inception

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"example.org/tunereg/internal/simd/gemm"
	"example.org/tunereg/internal/vision/convnet"
)

const (
	// Side is the height and width of the network's input.
	Side = 299
	// FeatureCount is the number of pooled features.
	FeatureCount = 2048
)

var inputShape = convnet.Shape{Images: 1, Size: convnet.Size{Height: Side, Width: Side}, Channels: 3}

// A Network holds the weights. It is safe for concurrent use.
type Network struct{ layers layer }

// Load reads the weights from a safetensors file.
func Load(path string) (*Network, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	network, err := parseSafetensors(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return network, nil
}

func newNetwork(weights source) (*Network, error) {
	layers := newArchitecture()
	if err := layers.load(weights, "", inputShape); err != nil {
		return nil, err
	}
	return &Network{layers}, nil
}

// An Extractor holds the buffers for one image at a time. Each goroutine needs its own.
type Extractor struct {
	input, features convnet.Tensor
	steps           []convnet.Step
}

// NewExtractor returns an Extractor that shares the network's weights.
func (n *Network) NewExtractor() *Extractor {
	var p plan
	input, last := p.allocateTensor(inputShape, n.layers.margin()), p.allocateTensor(n.layers.outputShape(inputShape), convnet.Size{})
	n.layers.addSteps(&p, last, input)
	whole := convnet.NewSquareWindow(last.Height, 1)
	features := p.allocateTensor(whole.OutputShape(last.Shape, FeatureCount), convnet.Size{})
	p.addStep(convnet.AveragePool(features, last, whole, gemm.Options{}))
	return &Extractor{input, features, p.steps}
}

// Extract returns, in a new slice, the features of one image: Side×Side×3 values
// in [−1, 1], channels last. Any other length causes a panic.
func (e *Extractor) Extract(pixels []float32) []float32 {
	if len(pixels) != len(e.input.Data) {
		panic(fmt.Sprintf("inception: an image has %d values, not %d", len(e.input.Data), len(pixels)))
	}
	copy(e.input.Data, pixels)
	convnet.Run(e.steps)
	return slices.Clone(e.features.Data)
}

// A source returns, in a new slice, the tensor that has the given name and shape.
type source func(name string, shape ...int) ([]float32, error)

// parseSafetensors builds the network from the contents of a safetensors file.
func parseSafetensors(file []byte) (*Network, error) {
	tensors, err := safetensors.Deserialize(file)
	if err != nil {
		return nil, fmt.Errorf("truncated, or not a safetensors file (%w)", err)
	}
	return newNetwork(func(name string, shape ...int) ([]float32, error) {
		tensor, ok := tensors.Tensor(name)
		switch {
		case !ok:
			return nil, fmt.Errorf("not the weights of Inception-v3: %s is missing", name)
		case !slices.EqualFunc(tensor.Shape(), shape, func(a uint64, b int) bool { return a == uint64(b) }):
			return nil, fmt.Errorf("not the weights of Inception-v3: %s has the shape %v, not %v", name, tensor.Shape(), shape)
		case tensor.DType() != safetensors.F32:
			return nil, fmt.Errorf("the weights must be F32, but %s is %v", name, tensor.DType())
		}
		data := tensor.Data()
		values := make([]float32, len(data)/4)
		for i := range values {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
			if x := float64(values[i]); math.IsNaN(x) || math.IsInf(x, 0) {
				return nil, fmt.Errorf("corrupt weights: %s holds %v", name, x)
			}
		}
		return values, nil
	})
}
