//go:build amd64 || arm64

package lanes

// maxVectors is the widest strip of a row that a product kernel keeps in registers.
const maxVectors = 12

// A productKernel computes a strip of a tile's columns. Its stride is in bytes.
type productKernel func(out, base, shift, a, b *float32, masks *uint64, rows, vectors, stride int, transposed bool)

// runStrips computes a tile in strips of nearly equal width, for vectors that hold
// the given number of values.
func (t tile) runStrips(kernel productKernel, vector int) {
	left := t.width / vector
	for strips := (left + maxVectors - 1) / maxVectors; strips > 0; strips-- {
		vectors, column := left/strips, t.width-left*vector
		kernel(&t.out[column], addressOrNil(t.base, column), addressOrNil(t.shift, column), &t.a[0], &t.b[column],
			&t.masks[0], len(t.masks), vectors, 4*t.width, t.transposed)
		left -= vectors
	}
}

func addressOrNil[T any](values []T, i int) *T {
	if values == nil {
		return nil
	}
	return &values[i]
}
