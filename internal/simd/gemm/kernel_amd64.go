package gemm

import "example.org/tunereg/internal/simd/cpupath"

var assembly = map[cpupath.Path]kernelSet{
	cpupath.AVX2:   {kernel{6, 16, mulAVX2}, kernel{6, PoolCols, sumAVX2}, kernel{6, PoolCols, maxAVX2}},
	cpupath.AVX512: {kernel{8, 32, mulAVX512}, kernel{6, PoolCols, sumAVX2}, kernel{6, PoolCols, maxAVX2}},
}

// internal/simd/asmgen generates these.

func mulAVX2(t *tile)
func sumAVX2(t *tile)
func maxAVX2(t *tile)
func mulAVX512(t *tile)
