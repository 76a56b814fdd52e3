package lanes

import "slices"

const (
	// WordBits is the number of columns that one mask covers.
	WordBits = 64
	// panelStride pads a panel's rows to an odd number of cache lines, so that the entries of
	// a column map to all cache sets. The kernels are generated for this value.
	panelStride = WordBits + 16
)

// CountWords returns the number of masks that cover n columns.
func CountWords(n int) int { return (n + WordBits - 1) / WordBits }

// A Masked matrix holds a minibatch of examples, with one mask bit for each entry. Products
// visit only the entries whose bit is set, so zeros and dropped features cost nothing, and
// dropout modifies no value. Products cache layouts in it, so it is not safe for concurrent use.
type Masked struct {
	Rows, Columns int
	values        *values
	// byRow is [word][row]. byColumn is its transpose, and empty when stale.
	byRow, byColumn []uint64
	slabs           slabs
}

// values are the entries of a matrix and of its views.
type values struct {
	// rows aliases the caller's memory or, after Fill, filled.
	rows   [][]float32
	filled []float32
	// panels is the copy that a population reads, 64 columns at a time:
	// [word][row][column]. It is empty when stale.
	panels []float32
	// ones is a column of ones, which the single-model kernels use to add a shift.
	ones []float32
	// tileHook is the function passed to SetTileHook.
	tileHook func()
}

// NewMasked returns a matrix in which every entry is masked out.
func NewMasked(rows, columns int) *Masked {
	// The single-model kernels read whole bands of rows, so the last band is padded.
	empty := Masked{Rows: rows, Columns: columns, values: &values{
		rows:     slices.Repeat([][]float32{MakeAligned(columns)}, padLength(rows)),
		ones:     slices.Repeat([]float32{1}, padLength(rows)),
		tileHook: func() {},
	}}
	return empty.NewView()
}

// SetTileHook sets a function to call before each tile of a product with m or a view of it.
func (m *Masked) SetTileHook(tileHook func()) { m.values.tileHook = tileHook }

// ComputeMasks sets a bit in masks for each nonzero value of row.
func ComputeMasks(masks []uint64, row []float32) {
	clear(masks)
	for j, value := range row {
		if value != 0 {
			masks[j/WordBits] |= 1 << (j % WordBits)
		}
	}
}

// SetRow stores a row and its masks from ComputeMasks. The row is not copied, and must not change.
func (m *Masked) SetRow(r int, row []float32, masks []uint64) {
	m.values.rows[r] = row[:m.Columns]
	for w, mask := range masks {
		m.byRow[w*m.Rows+r] = mask
	}
	m.values.panels = m.values.panels[:0]
	m.invalidateLayouts()
}

// invalidateLayouts discards the layouts that were derived from the masks.
func (m *Masked) invalidateLayouts() {
	m.byColumn = m.byColumn[:0]
	m.slabs.upToDate = false
}

// Fill sets every row to what fill writes into a row of zeros.
func (m *Masked) Fill(fill func(r int, row []float32)) {
	if m.values.filled == nil {
		m.values.filled = MakeAligned(m.Rows * m.Columns)
	}
	masks := make([]uint64, CountWords(m.Columns))
	for r := range m.Rows {
		row := m.values.filled[r*m.Columns:][:m.Columns:m.Columns]
		clear(row)
		fill(r, row)
		ComputeMasks(masks, row)
		m.SetRow(r, row, masks)
	}
}

// NewView returns a matrix that shares the values of m and has separate masks, for Split.
func (m *Masked) NewView() *Masked {
	masks := CountWords(m.Columns) * m.Rows
	// A band's padding reads the masks that follow, which have no effect but must exist.
	byRow := make([]uint64, masks, masks+maxVectorLength)
	return &Masked{Rows: m.Rows, Columns: m.Columns, values: m.values, byRow: byRow}
}

// Split partitions the entries of m between two of its views: kept where choose sets a bit,
// and dropped where it does not.
func (m *Masked) Split(kept, dropped *Masked, choose func(bits []uint64)) {
	chosen, rest := kept.byRow[:len(m.byRow)], dropped.byRow[:len(m.byRow)]
	choose(chosen)
	for i, mask := range m.byRow {
		chosen[i], rest[i] = mask&chosen[i], mask&^chosen[i]
	}
	kept.invalidateLayouts()
	dropped.invalidateLayouts()
}

// Multiply sets out to base + shift + m·b, where shift is one row that is added
// to all. base and shift may be nil, and base may be out.
func (m *Masked) Multiply(out, base, shift, b []float32) {
	width := len(out) / m.Rows
	k, panels := selectKernels(width), m.updatePanels()
	// One word at a time, so that its 64 rows of b stay in the L1 cache.
	for w := range CountWords(m.Columns) {
		m.values.tileHook()
		k.multiplyTile(tile{
			out: out, base: base, shift: shift, width: width,
			a: panels[w*m.Rows*panelStride:],
			b: b[w*WordBits*width : m.Columns*width], masks: m.byRow[w*m.Rows:][:m.Rows],
		})
		base, shift = out, nil
	}
}

// MultiplyTransposed sets out to base + mᵀ·b. base may be nil or out.
func (m *Masked) MultiplyTransposed(out, base, b []float32) {
	if len(m.byColumn) == 0 {
		m.transposeMasks()
	}
	width := len(out) / m.Columns
	k, panels := selectKernels(width), m.updatePanels()
	for rowWord := range CountWords(m.Rows) {
		for w := range CountWords(m.Columns) {
			first, last := w*WordBits, min((w+1)*WordBits, m.Columns)
			t := tile{
				out: out[first*width : last*width], width: width,
				a: panels[(w*m.Rows+rowWord*WordBits)*panelStride:], transposed: true,
				b: b[rowWord*WordBits*width : m.Rows*width], masks: m.byColumn[rowWord*m.Columns:][first:last],
			}
			if base != nil {
				t.base = base[first*width : last*width]
			}
			m.values.tileHook()
			k.multiplyTile(t)
		}
		base = out
	}
}

// updatePanels returns the panels of the values, and rebuilds them if they are stale.
func (m *Masked) updatePanels() []float32 {
	v, size := m.values, len(m.byRow)*panelStride
	if len(v.panels) > 0 {
		return v.panels
	}
	if v.panels == nil {
		v.panels = MakeAligned(size)
	}
	v.panels = v.panels[:size]
	for r, row := range v.rows[:m.Rows] {
		for w := range CountWords(m.Columns) {
			copy(v.panels[(w*m.Rows+r)*panelStride:][:WordBits], row[w*WordBits:])
		}
	}
	return v.panels
}

// A tile is a product with at most 64 terms in each sum:
//
//	out[r] = base[r] + shift + Σ a[r][j]·b[j]
//
// over the set bits j of masks[r], in ascending order. Rows hold width values,
// except those of a, which is a panel or the transpose of one.
type tile struct {
	out, base, shift, a, b []float32
	masks                  []uint64
	width                  int
	transposed             bool
}

func (m *Masked) transposeMasks() {
	m.byColumn = slices.Grow(m.byColumn, CountWords(m.Rows)*m.Columns)
	for first := 0; first < m.Rows; first += WordBits {
		for w := range CountWords(m.Columns) {
			var square [WordBits]uint64
			copy(square[:], m.byRow[w*m.Rows+first:(w+1)*m.Rows])
			transposeBits(&square)
			m.byColumn = append(m.byColumn, square[:min(WordBits, m.Columns-w*WordBits)]...)
		}
	}
}

// transposeBits swaps the off-diagonal halves of a square of bits, then those of
// each quarter, and so on.
func transposeBits(square *[WordBits]uint64) {
	low := uint64(1<<32 - 1)
	for half := uint(32); half > 0; half /= 2 {
		for i := uint(0); i < WordBits; i = (i + half + 1) &^ half {
			upper, lower := &square[i], &square[(i+half)%WordBits]
			differ := (*upper>>(half%WordBits) ^ *lower) & low
			*upper ^= differ << (half % WordBits)
			*lower ^= differ
		}
		low ^= low << (half / 2)
	}
}
