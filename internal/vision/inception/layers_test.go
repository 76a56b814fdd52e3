package inception

import (
	"math"
	"slices"
	"testing"

	"example.org/tunereg/internal/vision/convnet"
)

// A referenceImage is the naive counterpart of a tensor: a row-major plane for
// each channel.
type referenceImage struct {
	side   int
	planes [][]float64
}

// slideWindow makes a plane by folding step over each position of w, with zeros for padding.
func (p referenceImage) slideWindow(w convnet.Window, channel int, into []float64, step func(sum, value float64, tap int) float64) {
	side := int(math.Sqrt(float64(len(into))))
	for tap := range w.Height * w.Width {
		for i := range into {
			y, x, value := i/side*w.Stride-w.Pad.Height+tap/w.Width, i%side*w.Stride-w.Pad.Width+tap%w.Width, 0.0
			if min(y, x) >= 0 && max(y, x) < p.side {
				value = p.planes[channel][y*p.side+x]
			}
			into[i] = step(into[i], value, tap)
		}
	}
}

func (p referenceImage) allocateOutput(w convnet.Window, channels int) referenceImage {
	out := referenceImage{side: (p.side+2*w.Pad.Height-w.Height)/w.Stride + 1}
	for range channels {
		out.planes = append(out.planes, make([]float64, out.side*out.side))
	}
	return out
}

func (p referenceImage) pool(w convnet.Window, step func(sum, value float64, tap int) float64) referenceImage {
	out := p.allocateOutput(w, len(p.planes))
	for channel, plane := range out.planes {
		p.slideWindow(w, channel, plane, step)
	}
	return out
}

func (p referenceImage) convolve(c *convolution, name string) referenceImage {
	w, out := c.window, p.allocateOutput(c.window, c.channels)
	filters, _ := sampleWeights(name+".conv.weight", c.channels, len(p.planes), w.Height, w.Width)
	for j, plane := range out.planes {
		for channel := range p.planes {
			taps := filters[(j*len(p.planes)+channel)*w.Height*w.Width:]
			p.slideWindow(w, channel, plane, func(sum, value float64, tap int) float64 { return sum + value*float64(taps[tap]) })
		}
		norm := func(part string) float64 {
			values, _ := sampleWeights(name+".bn."+part, c.channels)
			return float64(values[j])
		}
		mean, deviation, gain, shift := norm("running_mean"), math.Sqrt(norm("running_var")+1e-3), norm("weight"), norm("bias")
		for i, x := range plane {
			plane[i] = max(0, (x-mean)/deviation*gain+shift)
		}
	}
	return out
}

// applyLayer computes a layer by its definition, with nothing folded, reordered
// or reused.
func (p referenceImage) applyLayer(l layer, prefix string) (out referenceImage) {
	switch l := l.(type) {
	case chain:
		for _, next := range l {
			p = p.applyLayer(next, prefix)
		}
		return p
	case branches:
		for _, branch := range l {
			part := p.applyLayer(branch, prefix)
			out = referenceImage{part.side, append(out.planes, part.planes...)}
		}
		return out
	case module:
		return p.applyLayer(l.layer, prefix+l.name+".")
	case maxPool:
		return p.pool(convnet.NewSquareWindow(3, 2), func(sum, value float64, _ int) float64 { return max(sum, value) })
	case averaged:
		return p.pool(newPaddedWindow(3, 3), func(sum, value float64, _ int) float64 { return sum + value/9 }).applyLayer(l.convolution, prefix)
	}
	c := l.(*convolution)
	return p.convolve(c, prefix+c.name)
}

func TestLayersMatchTheirDefinitions(t *testing.T) {
	for name, c := range map[string]struct {
		layer layer
		side  int
	}{
		"mixed35":  {module{"m", newMixed35(32)}, 4},
		"reduce35": {newReduce35(), 5},
		"mixed17":  {newMixed17(16), 4},
		"reduce17": {newReduce17(), 3},
		"mixed8":   {newMixed8(), 2},
		"winograd and reused buffers": {chain{
			newSameConv("a", 16, 3, 3), newSameConv("b", 16, 3, 3), newSameConv("c", 16, 3, 3), newSameConv("d", 16, 3, 3),
			branches{newSameConv("e", 16, 1, 7), newSameConv("f", 32, 7, 1), newSameConv("g", 16, 5, 5)}, newValidConv("h", 16, 1),
		}, winogradSide},
	} {
		t.Run(name, func(t *testing.T) {
			shape := convnet.Shape{Images: 1, Size: convnet.Size{Height: c.side, Width: c.side}, Channels: 16}
			if err := c.layer.load(sampleWeights, "", shape); err != nil {
				t.Fatal(err)
			}
			var p plan
			in, out := p.allocateTensor(shape, c.layer.margin()), p.allocateTensor(c.layer.outputShape(shape), convnet.Size{})
			c.layer.addSteps(&p, out, in)

			values, _ := sampleWeights("pixels", shape.Channels, c.side, c.side)
			plain, pixels := referenceImage{side: c.side}.allocateOutput(convnet.NewSquareWindow(1, 1), shape.Channels), in.Pixels()
			for channel, plane := range slices.Collect(slices.Chunk(values, c.side*c.side)) {
				for i, value := range plane {
					plain.planes[channel][i], pixels.Data[pixels.Rows.At(i)+channel] = float64(value+0.5), value+0.5
				}
			}
			convnet.Run(p.steps)
			expected := plain.applyLayer(c.layer, "")
			if len(out.Data) != len(expected.planes)*expected.side*expected.side {
				t.Fatalf("the output has the shape %v", out.Shape)
			}
			for i, got := range out.Data {
				if expected := expected.planes[i%out.Channels][i/out.Channels]; !(math.Abs(float64(got)-expected) < 2e-4) {
					t.Fatalf("value %d is %v, expected %v", i, got, expected)
				}
			}
		})
	}
}
