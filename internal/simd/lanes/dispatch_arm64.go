package lanes

import "example.org/tunereg/internal/simd/cpupath"

// neon has an assembly product, and the portable version of the other kernels.
type neon struct{ portable }

func (neon) multiplyTile(t tile) { t.runStrips(productNEON, GroupSize) }

//go:noescape
func productNEON(out, base, shift, a, b *float32, masks *uint64, rows, vectors, stride int, transposed bool)

func selectKernels(int) kernels {
	if path == cpupath.Portable {
		return portable{}
	}
	return neon{}
}

func getSingleKernels() *singleKernels { return nil }
