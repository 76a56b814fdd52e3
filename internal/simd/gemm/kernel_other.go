//go:build !amd64 && !arm64

package gemm

import "example.org/tunereg/internal/simd/cpupath"

var assembly map[cpupath.Path]kernelSet
