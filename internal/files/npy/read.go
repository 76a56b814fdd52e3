package npy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"example.org/tunereg/internal/files/gunzip"
)

// Disk opens absolute and relative paths, which os.DirFS does not.
var Disk fs.FS = disk{}

type disk struct{}

func (disk) Open(path string) (fs.File, error) { return os.Open(path) }

// A Matrix holds finite values, row by row.
type Matrix struct {
	Rows, Columns int
	Values        []float32
}

// computeMatrixShape returns the rows and columns of a matrix. Further axes of
// length 1, such as a pooling layer leaves, are dropped wherever they are.
func computeMatrixShape(s shape) (rows, columns int, err error) {
	if len(s) < 2 || s[0]*slices.Max(s[1:]) != s.valueCount() {
		return 0, 0, fmt.Errorf("the shape is %v, not (examples, features)", s)
	}
	return s[0], s.valueCount() / s[0], nil
}

func checkMatrix(h header) error {
	_, _, err := computeMatrixShape(h.shape)
	return cmp.Or(h.element.checkNumeric(), err)
}

func checkVector(h header) error {
	if len(h.shape) == 0 || slices.Max(h.shape) != h.shape.valueCount() {
		return fmt.Errorf("the shape is %v, not (examples,) with one label for each", h.shape)
	}
	return nil
}

// ReadMatrix reads a two-dimensional array of any numeric type.
func ReadMatrix(files fs.FS, path string) (Matrix, error) {
	return readMatrix(files, path, checkMatrix)
}

// ReadVectorOrMatrix is ReadMatrix, but also takes a vector, which becomes one column.
func ReadVectorOrMatrix(files fs.FS, path string) (Matrix, error) {
	return readMatrix(files, path, func(h header) error {
		if len(h.shape) != 1 && len(h.shape) != 2 {
			return fmt.Errorf("the shape is %v, not that of a vector or a matrix", h.shape)
		}
		return h.element.checkNumeric()
	})
}

func readMatrix(files fs.FS, path string, check func(header) error) (Matrix, error) {
	h, values, err := readArray[float32](files, path, check)
	if err != nil {
		return Matrix{}, err
	}
	m := Matrix{Rows: h.shape[0], Columns: len(values) / h.shape[0], Values: values}
	if h.fortran {
		m.Values = transpose(values, m.Columns, m.Rows)
	}
	for i, value := range m.Values {
		if value-value != 0 {
			return Matrix{}, fmt.Errorf("%s: the value at [%d, %d] is %v as a float32; all must be finite",
				path, i/m.Columns, i%m.Columns, value)
		}
	}
	return m, nil
}

// ReadColumns reads what ReadMatrix does, but by column, without rounding, and
// with any NaN that marks a missing value.
func ReadColumns(files fs.FS, path string) ([][]float64, error) {
	h, values, err := readArray[float64](files, path, checkMatrix)
	if err != nil {
		return nil, err
	}
	rows, columns, _ := computeMatrixShape(h.shape)
	if !h.fortran {
		values = transpose(values, rows, columns)
	}
	if i := slices.IndexFunc(values, func(x float64) bool { return math.IsInf(x, 0) }); i >= 0 {
		return nil, fmt.Errorf("%s: the value at [%d, %d] is %v; all must be finite", path, i%rows, i/rows, values[i])
	}
	return slices.Collect(slices.Chunk(values, rows)), nil
}

// ReadLabels reads a vector, row or column. One of numbers and text is nil.
func ReadLabels(files fs.FS, path string) (numbers []float64, text []string, err error) {
	h, values, err := readArray[float64](files, path, checkVector)
	if err != nil {
		return nil, nil, err
	}
	if h.element.characters > 0 {
		return nil, h.element.decodeStrings(values), nil
	}
	for i, value := range values {
		if math.Abs(value) >= maxExact && h.element.code[0] != 'f' || math.IsInf(value, 0) {
			return nil, nil, fmt.Errorf("%s: the value at [%d] is %v; the limit is 2^53", path, i, value)
		}
	}
	return values, nil, nil
}

// maxExact bounds the integers that a float64 represents exactly.
const maxExact = 1 << 53

// ReadIntegers reads a vector, row or column of integers of any numeric type.
func ReadIntegers(files fs.FS, path string) ([]int64, error) {
	checkNumericVector := func(h header) error { return cmp.Or(h.element.checkNumeric(), checkVector(h)) }
	_, values, err := readArray[float64](files, path, checkNumericVector)
	if err != nil {
		return nil, err
	}
	integers := make([]int64, len(values))
	for i, value := range values {
		if value != math.Trunc(value) {
			return nil, fmt.Errorf("%s: the value at [%d] is %v, not an integer", path, i, value)
		}
		if math.Abs(value) >= maxExact {
			return nil, fmt.Errorf("%s: the value at [%d] is %v; the limit is 2^53", path, i, value)
		}
		integers[i] = int64(value)
	}
	return integers, nil
}

// readArray returns a file's values in their stored order, if accept returns
// nil for its header. Text has a value for each character.
func readArray[T float32 | float64](files fs.FS, path string, accept func(header) error) (h header, values []T, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	file, err := files.Open(path)
	if err != nil {
		return h, nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return h, nil, err
	}
	r, err := gunzip.NewReader(file)
	if err != nil {
		return h, nil, wrapTruncation(err, "in its header")
	}
	if h, err = readHeader(r); err != nil {
		return h, nil, err
	}
	if err := accept(h); err != nil {
		return h, nil, err
	}
	values, err = readValues[T](r, h, info.Size())
	return h, values, err
}

const (
	// chunkSize is the number of values converted at a time, to stay in the CPU
	// cache.
	chunkSize = 1 << 14
	// valuesPerByte limits the initial allocation, relative to the file's size,
	// whatever the header declares. It covers gzipped sparse features; otherwise
	// the slice grows.
	valuesPerByte = 4
)

func readValues[T float32 | float64](r io.Reader, h header, fileSize int64) ([]T, error) {
	count := h.shape.valueCount() * max(1, h.element.characters)
	values := make([]T, 0, min(int64(count), valuesPerByte*fileSize))
	buffer := make([]byte, min(count, chunkSize)*h.element.size)
	for done := 0; done < count; done = len(values) {
		n := min(count-done, chunkSize)
		raw := buffer[:n*h.element.size]
		if got, err := io.ReadFull(r, raw); err != nil {
			return nil, wrapTruncation(err, fmt.Sprintf("after %d of its %d values", done+got/h.element.size, count))
		}
		values = slices.Grow(values, n)[:done+n]
		decodeValues(values[done:], raw, h.element)
	}
	// Reading to the end also makes gzip verify its checksum.
	switch _, err := io.ReadFull(r, buffer[:1]); {
	case err == nil:
		return nil, fmt.Errorf("more data follows the array of shape %v: save one array to a file", h.shape)
	case !errors.Is(err, io.EOF):
		return nil, wrapTruncation(err, "before its checksum")
	}
	return values, nil
}

// transpose works in bands, so that it writes whole cache lines.
func transpose[T any](values []T, rows, columns int) []T {
	const band = 16
	transposed := make([]T, len(values))
	for top := 0; top < rows; top += band {
		for j := range columns {
			for i := top; i < min(top+band, rows); i++ {
				transposed[j*rows+i] = values[i*columns+j]
			}
		}
	}
	return transposed
}
