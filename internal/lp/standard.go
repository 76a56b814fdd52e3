package lp

import "math"

// A standardForm restates a Program in non-negative, well-scaled variables z,
// with everything as rows a·z ≥ b whose largest coefficient is about 1.
//
// The Program's rows come first, under their own indices. Then come the lower
// bound of each z, the finite upper bounds, and last the row Cost·x ≥ CostLowerBound.
type standardForm struct {
	parts           []signedPart
	variableCount   int   // of the Program
	programRowCount int   // rows of the Program
	bounded         []int // the z of each bound
	a, b            []float64
}

// A signedPart is the positive or the negative part of one variable of a
// Program. It adds unit·z to that variable, with z in [lower, upper].
type signedPart struct {
	variable           int
	unit, lower, upper float64
}

func standardize(p Program) *standardForm {
	f := &standardForm{variableCount: len(p.Cost), programRowCount: len(p.B)}
	for j := range p.Cost {
		unit, lower, upper := powerOfTwo(-extractExponent(p.Sizes[j])), p.Lower[j], p.Upper[j]
		if upper > 0 || lower >= 0 {
			f.parts = append(f.parts, signedPart{j, unit, max(lower, 0) / unit, upper / unit})
		}
		if lower < 0 {
			f.parts = append(f.parts, signedPart{j, -unit, max(-upper, 0) / unit, -lower / unit})
		}
	}
	n := len(f.parts)
	f.a = make([]float64, (f.programRowCount+2*n+1)*n)
	f.b = make([]float64, 0, f.programRowCount+2*n+1)
	for i, b := range p.B {
		f.addRow(p.A[i*f.variableCount:][:f.variableCount], b)
	}
	for j, part := range f.parts {
		f.addBound(j, 1, part.lower)
	}
	for j, part := range f.parts {
		if !math.IsInf(part.upper, 1) {
			f.addBound(j, -1, part.upper)
		}
	}
	f.addRow(p.Cost, p.CostLowerBound)
	return f
}

// All scaling is by powers of two, which is exact.
const exponentBias, mantissaBits = 1023, 52

func extractExponent(x float64) int {
	return int(math.Float64bits(math.Abs(x))>>mantissaBits) - exponentBias
}

func powerOfTwo(e int) float64 {
	return math.Float64frombits(uint64(max(e+exponentBias, 1)) << mantissaBits)
}

func (f *standardForm) addRow(coefficients []float64, b float64) {
	row, largest := f.row(len(f.b)), 0.0
	for j, part := range f.parts {
		row[j] = coefficients[part.variable] * part.unit
		if size := math.Abs(row[j]); size > largest {
			largest = size
		}
	}
	scale := 1.0
	if largest > 0 {
		scale = powerOfTwo(-extractExponent(largest))
	}
	for j := range row {
		row[j] *= scale
	}
	f.b = append(f.b, b*scale)
}

func (f *standardForm) addBound(j int, sign, bound float64) {
	f.row(len(f.b))[j] = sign
	f.b = append(f.b, sign*bound)
	f.bounded = append(f.bounded, j)
}

func (f *standardForm) row(i int) []float64 { return f.a[i*len(f.parts):][:len(f.parts)] }

func (f *standardForm) lowerBoundRow(j int) int { return f.programRowCount + j }

func (f *standardForm) costRow() int { return len(f.b) - 1 }

// boundVariable returns the z that row i bounds, or -1 if it is no bound.
func (f *standardForm) boundVariable(i int) int {
	if i < f.programRowCount || i == f.costRow() {
		return -1
	}
	return f.bounded[i-f.programRowCount]
}

// propagateNoise returns how far each of the Program's variables moves when every
// z moves by noise.
func (f *standardForm) propagateNoise(noise float64) []float64 {
	moves := make([]float64, f.variableCount)
	for _, part := range f.parts {
		moves[part.variable] += noise * math.Abs(part.unit)
	}
	return moves
}

// restoreVariables turns z back into the Program's variables.
func (f *standardForm) restoreVariables(z []float64) []float64 {
	x := make([]float64, f.variableCount)
	for j, part := range f.parts {
		x[part.variable] += part.unit * min(max(z[j], part.lower), part.upper)
	}
	return x
}
