package gemm

// The largest tile of any kernel.
const (
	maxTileRows = 8
	maxTileCols = 32
)

// A tile is the work of one call to a kernel: a block of results small enough to
// stay in registers. The assembly generator reads this file, which must import nothing.
type tile struct {
	a     []float32 // element (i, k) is a[aRows[i]+aCols[k]]
	aRows []int
	aCols []int
	b     []float32 // for mul, len(aCols) rows as wide as the tile; for sum, the weights
	ahead []float32 // to prefetch; a kernel covers an eighth of the length of b
	c     []float32 // result (i, j) is c[cRows[i]+j]
	cRows []int
	bias  []float32 // the starting value of each column, or nil to start from c
	relu  bool
}

// A kernel computes tiles of one size.
type kernel struct {
	rows, cols int
	run        func(*tile)
}

// A kernelSet is one implementation of Mul, Sum and Max.
type kernelSet struct{ mul, sum, max kernel }
