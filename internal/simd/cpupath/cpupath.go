// Package cpupath describes this processor, and chooses which set of SIMD kernels runs on it.
package cpupath

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"
)

// A Path is one implementation of the kernels.
type Path string

// The kernel paths. Portable is pure Go, and the others are tested against it.
const (
	AVX512   Path = "avx512"
	AVX2     Path = "avx2"
	NEON     Path = "neon"
	Portable Path = "portable"
)

// EnvVar is the environment variable that overrides the default path.
const EnvVar = "TUNEREG_KERNEL"

// Available lists the paths that this processor can run, fastest first.
func Available() []Path {
	var paths []Path
	avx2 := cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.BMI1) && runtime.GOARCH == "amd64"
	if avx2 && cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL) {
		paths = append(paths, AVX512)
	}
	if avx2 {
		paths = append(paths, AVX2)
	}
	if runtime.GOARCH == "arm64" {
		paths = append(paths, NEON)
	}
	return append(paths, Portable)
}

// Current returns the path that the environment requests, or else the fastest.
func Current() Path {
	if requested := Path(os.Getenv(EnvVar)); slices.Contains(Available(), requested) {
		return requested
	}
	return Available()[0]
}

// Check returns an error if the environment requests an unavailable path.
func Check() error {
	if requested := Path(os.Getenv(EnvVar)); requested != "" && requested != Current() {
		return fmt.Errorf("%s=%s is not available on this processor: choose from %v", EnvVar, requested, Available())
	}
	return nil
}

// Processor returns the processor's brand name, or else its architecture.
func Processor() string { return cmp.Or(cpuid.CPU.BrandName, runtime.GOARCH) }

// Arithmetic identifies what determines the rounding of Go's own floating-point code: the
// architecture, and on x86 whether it has fused multiply-add.
func Arithmetic() string {
	if cpuid.CPU.Supports(cpuid.FMA3) {
		return runtime.GOARCH + "+fma"
	}
	return runtime.GOARCH
}

// RoundsLike reports whether two paths give bit-identical training results.
func (p Path) RoundsLike(other Path) bool {
	x86 := func(path Path) bool { return path == AVX2 || path == AVX512 }
	return p == other || x86(p) && x86(other)
}
