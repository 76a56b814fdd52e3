package gemm

import "example.org/tunereg/internal/simd/cpupath"

var assembly = map[cpupath.Path]kernelSet{
	cpupath.NEON: {kernel{6, 16, mulNEON}, kernel{6, PoolCols, sumNEON}, kernel{6, PoolCols, maxNEON}},
}

func mulNEON(t *tile)
func sumNEON(t *tile)
func maxNEON(t *tile)
