package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/x448/float16"
)

// WriteFloat32 writes the matrix exactly.
func (m Matrix) WriteFloat32(w io.Writer) error {
	return writeArray(w, "<f4", shape{m.Rows, m.Columns}, m.Values)
}

// WriteFloat16 rounds each value to the nearest float16. It returns an error
// for a value that overflows.
func (m Matrix) WriteFloat16(w io.Writer) error {
	bits := make([]uint16, len(m.Values))
	for i, value := range m.Values {
		half := float16.Fromfloat32(value)
		if !half.IsFinite() {
			return fmt.Errorf("the value at [%d, %d] is %v, which does not fit a float16", i/m.Columns, i%m.Columns, value)
		}
		bits[i] = half.Bits()
	}
	return writeArray(w, "<f2", shape{m.Rows, m.Columns}, bits)
}

// WriteIntegers writes a vector of int64.
func WriteIntegers(w io.Writer, values []int64) error {
	return writeArray(w, "<i8", shape{len(values)}, values)
}

// WriteBytes writes a vector of uint8.
func WriteBytes(w io.Writer, values []byte) error {
	return writeArray(w, "|u1", shape{len(values)}, values)
}

func writeArray[T any](w io.Writer, descr string, s shape, values []T) error {
	// The format requires that the values start at a multiple of 64 bytes.
	const alignment, prefix = 64, len(magic) + 4
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %v, }", descr, s)
	text += strings.Repeat(" ", alignment-1-(prefix+len(text))%alignment) + "\n"
	start := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(start, text...)); err != nil {
		return err
	}
	for part := range slices.Chunk(values, chunkSize) {
		if err := binary.Write(w, binary.LittleEndian, part); err != nil {
			return err
		}
	}
	return nil
}
