package npy

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/klauspost/compress/gzip"
)

// encodeFile builds a version 1 file independently of the package's writer.
func encodeFile(descr, shape string, values any) []byte {
	return encodeWithHeader(fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", descr, shape), values)
}

func encodeWithHeader(text string, values any) []byte {
	content := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text)))
	content, err := binary.Append(append(content, text...), binary.LittleEndian, values)
	if err != nil {
		panic(err)
	}
	return content
}

func compress(content []byte) []byte {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = w.Write(content)
	_ = w.Close()
	return buffer.Bytes()
}

func parseMatrix(content []byte) (Matrix, error) {
	return ReadMatrix(fstest.MapFS{"x.npy": {Data: content}}, "x.npy")
}

func parseIntegers(content []byte) ([]int64, error) {
	return ReadIntegers(fstest.MapFS{"x.npy": {Data: content}}, "x.npy")
}

func writeToBytes(tb testing.TB, write func(io.Writer) error) []byte {
	tb.Helper()
	var buffer bytes.Buffer
	if err := write(&buffer); err != nil {
		tb.Fatal(err)
	}
	return buffer.Bytes()
}

func checkError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), "x.npy: ") || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, expected one line that names x.npy and says %q", err, cause)
	}
}

func checkTruncated(t *testing.T, err error) {
	t.Helper()
	checkError(t, err, "")
	if !errors.Is(err, errTruncated) {
		t.Errorf("got error %v, expected %v", err, errTruncated)
	}
}

// The archive holds the output of numpy.save for one matrix in every type, byte
// order and layout: [[0, 1, 2], [3, 100, -5]], with 5 for unsigned types.
func TestReadsWhatNumPyWrites(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join("testdata", "types.npz"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	if len(archive.File) != 46 {
		t.Fatalf("the archive holds %d files", len(archive.File))
	}
	for _, entry := range archive.File {
		expected := Matrix{2, 3, []float32{0, 1, 2, 3, 100, -5}}
		if entry.Name[0] == 'u' {
			expected.Values[5] = 5
		}
		if got, err := ReadMatrix(archive, entry.Name); err != nil || !cmp.Equal(got, expected) {
			t.Errorf("%s: got %v, %v", entry.Name, got, err)
		}
	}
}

func TestReadsOtherWritersForms(t *testing.T) {
	values := []float32{1, 2}
	for name, content := range map[string][]byte{
		"gzipped":       compress(encodeFile("<f4", "(1, 2)", values)),
		"pooled":        encodeFile("<f4", "(1, 2, 1, 1)", values),
		"channels last": encodeFile("<f4", "(1, 1, 1, 2)", values),
		"Python 2":      encodeFile("<f4", "(1L, 2L)", values),
		"another order": encodeWithHeader(`{"shape":(1,2),"fortran_order":False,"descr":"=f4"}`, values),
	} {
		if got, err := parseMatrix(content); err != nil || !cmp.Equal(got, Matrix{1, 2, values}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestLargeMatricesRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	m := Matrix{Rows: 301, Columns: 77, Values: make([]float32, 301*77)}
	for i := range m.Values {
		m.Values[i] = float32(random.IntN(2048)) / 64 // exact in float16
	}
	var columns []float32
	for j := range m.Columns {
		for i := range m.Rows {
			columns = append(columns, m.Values[i*m.Columns+j])
		}
	}
	zeros := Matrix{Rows: 1000, Columns: 100, Values: make([]float32, 100000)}
	for name, test := range map[string]struct {
		content  []byte
		expected Matrix
	}{
		"float32":    {writeToBytes(t, m.WriteFloat32), m},
		"float16":    {writeToBytes(t, m.WriteFloat16), m},
		"Fortran":    {encodeWithHeader("{'descr': '<f4', 'fortran_order': True, 'shape': (301, 77)}", columns), m},
		"compressed": {compress(writeToBytes(t, zeros.WriteFloat16)), zeros},
	} {
		got, err := parseMatrix(test.content)
		if err != nil || got.Rows != test.expected.Rows || !slices.Equal(got.Values, test.expected.Values) {
			t.Errorf("%s: the matrix changed, with error %v", name, err)
		}
	}
}

func TestWritesWhatNumPyWrites(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join("testdata", "types.npz"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	m := Matrix{2, 3, []float32{0, 1, 2, 3, 100, -5}}
	for name, write := range map[string]func(io.Writer) error{"f2-little-C.npy": m.WriteFloat16, "f4-little-C.npy": m.WriteFloat32} {
		expected, err := fs.ReadFile(archive, name)
		if got := writeToBytes(t, write); err != nil || !bytes.Equal(got, expected) {
			t.Errorf("%s: got %q, expected %q (%v)", name, got, expected, err)
		}
	}
	if err := (Matrix{1, 1, []float32{1e5}}).WriteFloat16(io.Discard); err == nil {
		t.Error("100000 was written as a float16")
	}
}

func TestReadsIntegers(t *testing.T) {
	expected := []int64{1, 0, 1}
	for name, content := range map[string][]byte{
		"int64":  writeToBytes(t, func(w io.Writer) error { return WriteIntegers(w, expected) }),
		"uint8":  writeToBytes(t, func(w io.Writer) error { return WriteBytes(w, []byte{1, 0, 1}) }),
		"bool":   encodeFile("|b1", "(3,)", []bool{true, false, true}),
		"column": encodeFile("<f8", "(3, 1)", []float64{1, 0, 1}),
		"row":    encodeFile("<i2", "(1, 3)", []int16{1, 0, 1}),
	} {
		if got, err := parseIntegers(content); err != nil || !slices.Equal(got, expected) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	for cause, content := range map[string][]byte{
		"[1] is 0.5, not an integer": encodeFile("<f4", "(2,)", []float32{1, 0.5}),
		"[0] is NaN":                 encodeFile("<f8", "(1,)", []float64{math.NaN()}),
		"[0] is +Inf":                encodeFile("<f8", "(1,)", []float64{math.Inf(1)}),
		"the limit is 2^53":          encodeFile("<u8", "(1,)", []uint64{1<<53 + 1}),
		"the shape is (2, 2)":        encodeFile("|u1", "(2, 2)", []byte{0, 1, 1, 0}),
		"the shape is ()":            encodeFile("|u1", "()", []byte{0}),
	} {
		_, err := parseIntegers(content)
		checkError(t, err, cause)
	}
}

func TestReadsColumnsWithoutRounding(t *testing.T) {
	files := fstest.MapFS{"x.npy": {Data: encodeFile("<f8", "(2, 1, 1, 3)", []float64{1.7e9 + 0.25, 2, 3, 4, 5, 6})}}
	got, err := ReadColumns(files, "x.npy")
	if expected := [][]float64{{1.7e9 + 0.25, 4}, {2, 5}, {3, 6}}; err != nil || !cmp.Equal(got, expected) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReadsTextLabels(t *testing.T) {
	for name, content := range map[string][]byte{
		"str":   encodeFile("<U3", "(2,)", []rune("é\x00\x00bee")),
		"bytes": encodeFile("|S3", "(2, 1)", []byte("é\x00bee")),
	} {
		numbers, text, err := ReadLabels(fstest.MapFS{"x.npy": {Data: content}}, "x.npy")
		if err != nil || numbers != nil || !slices.Equal(text, []string{"é", "bee"}) {
			t.Errorf("%s: got %v, %q, %v", name, numbers, text, err)
		}
	}
}

var validFile = encodeFile("<f4", "(2, 2)", []float32{1, 2, 3, 4})

func makeInvalidFiles() map[string][]byte {
	corrupt := compress(validFile)
	corrupt[len(corrupt)-5]++
	return map[string][]byte{
		"the file is empty":           {},
		"not a NumPy":                 []byte("a,b\n1,2\n"),
		".npz archive":                []byte("PK\x03\x04 and so on"),
		"unknown version 9":           []byte("\x93NUMPY\x09\x00\x00\x00"),
		"declares 4294967295 bytes":   []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"),
		errCorruptHeader.Error():      encodeFile("<f4", "(-2, 2)", []byte{}),
		"holds text":                  encodeFile("<U5", "(2, 2)", []byte{}),
		"holds Python objects":        encodeFile("|O", "(2, 2)", []byte{}),
		`type "<c8"`:                  encodeFile("<c8", "(2, 2)", []byte{}),
		"named fields":                encodeWithHeader("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (2,), }", []byte{}),
		"the array is empty":          encodeFile("<f4", "(0, 3)", []byte{}),
		"over the limit":              encodeFile("<f4", "(4294967296, 4294967296)", []byte{}),
		"the shape is (2,)":           encodeFile("|u1", "(2,)", []byte{1, 2}),
		"the shape is (1, 2, 2)":      encodeFile("|u1", "(1, 2, 2)", []byte{1, 2, 3, 4}),
		"after 3 of its 4 values":     validFile[:len(validFile)-1],
		"more data follows":           slices.Concat(validFile, validFile),
		"invalid checksum":            corrupt,
		"[1, 0] is NaN":               encodeFile("<f2", "(2, 1)", []uint16{0, 0x7e00}),
		"[0, 1] is -Inf as a float32": encodeFile("<f8", "(1, 2)", []float64{0, -1e300}),
	}
}

func TestRejectsInvalidMatrices(t *testing.T) {
	for cause, content := range makeInvalidFiles() {
		_, err := parseMatrix(content)
		checkError(t, err, cause)
	}
	for _, whole := range [][]byte{validFile, compress(validFile)} {
		for length := 2; length < len(whole); length++ {
			_, err := parseMatrix(whole[:length])
			checkTruncated(t, err)
		}
	}
	t.Chdir(t.TempDir())
	if _, err := ReadMatrix(Disk, "x.npy"); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "x.npy: ") {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestDoesNotAllocateDeclaredSize(t *testing.T) {
	oversized := encodeFile("<f4", "(32768, 32768)", []float32{1})
	for _, content := range [][]byte{oversized, compress(oversized)} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := parseMatrix(content)
		runtime.ReadMemStats(&after)
		checkTruncated(t, err)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("allocated %d bytes for a file of %d", allocated, len(content))
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(validFile)
	for _, content := range makeInvalidFiles() {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, err := parseIntegers(content); err != nil {
			checkError(t, err, "")
		}
		m, err := parseMatrix(content)
		if err != nil {
			checkError(t, err, "")
			return
		}
		if again, err := parseMatrix(writeToBytes(t, m.WriteFloat32)); err != nil || !cmp.Equal(again, m) {
			t.Errorf("%v came back as %v, %v", m, again, err)
		}
	})
}
