package gemm

import "example.org/tunereg/internal/simd/cpupath"

var kernels = selectKernels(cpupath.Current())

func selectKernels(path cpupath.Path) kernelSet {
	if set, ok := assembly[path]; ok {
		return set
	}
	return kernelSet{
		mul: kernel{1, portableCols, mulPortable},
		sum: kernel{1, PoolCols, sumPortable},
		max: kernel{1, PoolCols, maxPortable},
	}
}

// portableCols is how many sums the compiler can keep in registers.
const portableCols = 8

func mulPortable(t *tile) {
	c := t.initializeRow(portableCols)
	a, panel := t.a[t.aRows[0]:], t.b
	c0, c1, c2, c3, c4, c5, c6, c7 := c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7]
	for k, column := range t.aCols {
		x, b := a[column], (*[portableCols]float32)(panel[k*portableCols:])
		c0, c1, c2, c3 = c0+x*b[0], c1+x*b[1], c2+x*b[2], c3+x*b[3]
		c4, c5, c6, c7 = c4+x*b[4], c5+x*b[5], c6+x*b[6], c7+x*b[7]
	}
	c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7] = c0, c1, c2, c3, c4, c5, c6, c7
	t.applyReLU(c)
}

func sumPortable(t *tile) {
	c := t.initializeRow(PoolCols)
	for k, column := range t.aCols {
		for j, x := range t.a[t.aRows[0]+column:][:PoolCols] {
			c[j] += t.b[k] * x
		}
	}
	t.applyReLU(c)
}

func maxPortable(t *tile) {
	c := t.initializeRow(PoolCols)
	for _, column := range t.aCols {
		for j, x := range t.a[t.aRows[0]+column:][:PoolCols] {
			c[j] = max(c[j], x)
		}
	}
	t.applyReLU(c)
}

// initializeRow returns the results of a one-row tile, set to their initial values.
func (t *tile) initializeRow(cols int) []float32 {
	c := t.c[t.cRows[0]:][:cols]
	copy(c, t.bias)
	return c
}

func (t *tile) applyReLU(c []float32) {
	if t.relu {
		for j := range c {
			c[j] = max(c[j], 0)
		}
	}
}
