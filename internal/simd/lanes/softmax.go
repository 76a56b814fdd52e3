package lanes

// chunkValues bounds the number of exponentials that are buffered for normalisation, so that
// they stay in the L1 cache.
const chunkValues = 2048

// A Softmax turns the logits of a minibatch into probabilities, or into anything
// affine in them, such as the gradient of a cross-entropy.
type Softmax struct {
	classes, models            int
	exponentials, maxima, sums []float32
	// powers is working memory for the kernels.
	powers []float32
	// single is set for a single model, which the kernels treat as one row with a model for
	// each example. It holds the coefficients of each of those.
	single *Coefficients
}

// NewSoftmax returns the working memory for logits of the given layout.
func NewSoftmax(logits Layout) *Softmax {
	s := &Softmax{classes: logits.Columns, models: logits.Models}
	rows := max(1, chunkValues/(s.classes*s.models))
	if logits.IsSingle() {
		rows, s.models = 1, padLength(logits.Rows)
		s.single = new(NewCoefficients(s.models))
	}
	s.exponentials, s.powers = MakeAligned(rows*s.classes*s.models), MakeAligned(rows*s.classes*s.models)
	s.maxima, s.sums = MakeAligned(rows*s.models), MakeAligned(rows*s.models)
	return s
}

// Coefficients holds, for each model, the factors of Gain·p + Shift + Label·[class is the label].
type Coefficients struct{ Gain, Shift, Label []float32 }

// NewCoefficients returns Coefficients of zeros.
func NewCoefficients(models int) Coefficients {
	return Coefficients{MakeAligned(models), MakeAligned(models), MakeAligned(models)}
}

// Apply sets out to base plus the affine function that coefficients defines of p =
// softmax(scale·logits), for scale > 0. base and labels may be nil, and base may alias out.
func (s *Softmax) Apply(out, base, logits []float32, scale float32, labels []int32, coefficients Coefficients) {
	if s.single == nil {
		s.applyChunks(out, base, logits, scale, labels, coefficients)
		return
	}
	if changed := s.single.Gain[0] != coefficients.Gain[0] || s.single.Shift[0] != coefficients.Shift[0]; changed {
		for r := range s.models {
			s.single.Gain[r], s.single.Shift[r] = coefficients.Gain[0], coefficients.Shift[0]
		}
	}
	s.applyChunks(out, base, logits, scale, nil, *s.single)
	for r, label := range labels {
		out[int(label)*s.models+r] += coefficients.Label[0]
	}
}

func (s *Softmax) applyChunks(out, base, logits []float32, scale float32, labels []int32, coefficients Coefficients) {
	k, width := selectKernels(s.models), s.classes*s.models
	s.forEachChunk(logits, scale, func(first, last int) {
		var chunkBase []float32
		var chunkLabels []int32
		if base != nil {
			chunkBase = base[first*width : last*width]
		}
		if labels != nil {
			chunkLabels = labels[first:last]
		}
		sums := s.sums[:(last-first)*s.models]
		k.normalize(out[first*width:last*width], chunkBase, s.exponentials, sums, chunkLabels, coefficients)
	})
}

// ComputePartition computes, for each row and model, the maximum logit and the sum over the
// classes of exp(scale·(logit − maximum)). Each is a matrix of one column.
func (s *Softmax) ComputePartition(maxima, sums, logits []float32, scale float32) {
	s.forEachChunk(logits, scale, func(first, last int) {
		copy(maxima[first*s.models:last*s.models], s.maxima)
		copy(sums[first*s.models:last*s.models], s.sums)
	})
}

// forEachChunk exponentiates a few rows at a time, and calls visit with each range of rows.
func (s *Softmax) forEachChunk(logits []float32, scale float32, visit func(first, last int)) {
	k, width := selectKernels(s.models), s.classes*s.models
	rows, chunk := len(logits)/width, len(s.exponentials)/width
	for first := 0; first < rows; first += chunk {
		last := min(first+chunk, rows)
		k.exponentiate(s, logits[first*width:last*width], scale)
		visit(first, last)
	}
}
