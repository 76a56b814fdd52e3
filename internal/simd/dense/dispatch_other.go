//go:build !amd64

package dense

import "example.org/tunereg/internal/simd/cpupath"

func selectKernels(cpupath.Path) *kernels { return nil }
