package softmax

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"example.org/tunereg/experiments/softmax/fused"
	"example.org/tunereg/internal/files/npy"
)

// A Source provides the values of a constant matrix. It is a Formula, or a regularizer's File.
type Source interface {
	// toFormula returns the entries of a rows×columns matrix. On a shape mismatch it panics
	// with an error that ends in shapeHint.
	toFormula(rows, columns int, shapeHint string) Formula
}

// A Formula computes each entry of a matrix from its zero-based row and column.
type Formula func(row, column int) float64

func (f Formula) toFormula(int, int, string) Formula { return f }

// Identity is the identity matrix, of any size.
var Identity Formula = func(row, column int) float64 {
	if row == column {
		return 1
	}
	return 0
}

// A matrixFile is the matrix in a .npy file. A vector is one column.
type matrixFile struct {
	npy.Matrix
	path string
}

// A fileReader returns the contents of a regularizer's file, and their checksum.
type fileReader func(path string) (contents Source, checksum string, err error)

func readFile(path string) (Source, string, error) {
	matrix, err := npy.ReadVectorOrMatrix(npy.Disk, path)
	if err != nil {
		return nil, "", err
	}
	hash := sha256.New()
	err = binary.Write(hash, binary.LittleEndian, matrix.Values)
	return matrixFile{Matrix: matrix, path: path}, hex.EncodeToString(hash.Sum(nil)), err
}

func (f matrixFile) toFormula(rows, columns int, shapeHint string) Formula {
	transposedVector := min(rows, columns) == 1 && f.Rows == columns && f.Columns == rows
	if (f.Rows != rows || f.Columns != columns) && !transposedVector {
		panic(fmt.Errorf("%w: %s has shape %d×%d, expected %d×%d%s",
			fused.ErrShape, f.path, f.Rows, f.Columns, rows, columns, shapeHint))
	}
	return func(row, column int) float64 { return float64(f.Values[row*columns+column]) }
}

// File returns the contents of the regularizer's .npy file.
func (m *Model) File() Source {
	if m.current.file == nil {
		panic(ErrUndeclaredFile)
	}
	return m.current.file
}

// Constant returns a matrix that is the same for every model and minibatch.
func (m *Model) Constant(source Source, rows, columns int) fused.Node {
	entry := source.toFormula(rows, columns, "")
	values := make([]float32, 0, rows*columns)
	for row := range rows {
		for column := range columns {
			values = append(values, float32(entry(row, column)))
		}
	}
	m.constantCount++
	name := fmt.Sprintf("constant %d of %s", m.constantCount, m.current.Name)
	return fused.NewConstantMatrix(name, m.layers[0].bias, rows, columns, values)
}

// LikeWeights returns a constant with the shape of Weights. source has a row for every feature of
// the data, including those that Weights omits. With a hidden layer, a row for each class follows.
func (m *Model) LikeWeights(source Source) fused.Node {
	rows, columns := fused.Size(m.Weights())
	outputRows := rows - len(m.task.columns)
	shapeHint := ": a row for each feature, and a column for each class"
	if outputRows > 0 {
		shapeHint = ": a row for each feature and then for each class, and a column for each hidden unit"
	}
	entry := source.toFormula(m.task.width+outputRows, columns, shapeHint)
	aligned := func(row, column int) float64 { return entry(m.toSourceRow(row), column) }
	return m.Constant(Formula(aligned), rows, columns)
}

// PerFeature returns a constant with the shape of Weights, in which each row repeats the value of its
// feature. source is a column with a value for every feature of the data. The rows of an output layer hold 1.
func (m *Model) PerFeature(source Source) fused.Node {
	features := m.task.width
	entry := source.toFormula(features, 1, ": a number for each feature")
	return m.LikeWeights(Formula(func(row, _ int) float64 {
		if row >= features {
			return 1
		}
		return entry(row, 0)
	}))
}

// toSourceRow maps a row index of Weights to its index if no feature were omitted.
func (m *Model) toSourceRow(row int) int {
	nonzero := m.task.columns
	if row < len(nonzero) {
		return nonzero[row]
	}
	return m.task.width + row - len(nonzero)
}
