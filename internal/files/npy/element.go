package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/x448/float16"
)

// An element is the type of an array's values.
type element struct {
	// code is NumPy's letter and size, such as "f4".
	code      string
	size      int
	bigEndian bool
	// characters is the length of each text, which is read as that many unsigned
	// integers. It is 0 for numbers.
	characters int
}

var numericCodes = []string{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"}

var textCode = regexp.MustCompile(`^([US])([1-9]\d{0,5})$`)

func parseElement(descr string) (element, error) {
	code := strings.TrimLeft(descr, "<>|=")
	if slices.Contains(numericCodes, code) {
		return element{code: code, size: int(code[1] - '0'), bigEndian: descr[0] == '>'}, nil
	}
	if match := textCode.FindStringSubmatch(code); match != nil {
		e := element{code: "u1", size: 1, bigEndian: descr[0] == '>'}
		if match[1] == "U" {
			e.code, e.size = "u4", 4
		}
		e.characters, _ = strconv.Atoi(match[2])
		return e, nil
	}
	description := fmt.Sprintf("values of type %q", descr)
	switch {
	case code == "":
		description = "records with named fields"
	case code[0] == 'O':
		description = "Python objects, which astype(float) or, for labels, astype(str) converts"
	}
	return element{}, fmt.Errorf("the array holds %s: save integers or floats of up to 64 bits", description)
}

func (e element) checkNumeric() error {
	if e.characters > 0 {
		return errors.New("the array holds text: save integers or floats of up to 64 bits")
	}
	return nil
}

// decodeStrings joins characters, which are code points or else bytes, into
// strings.
func (e element) decodeStrings(characters []float64) []string {
	var texts []string
	for padded := range slices.Chunk(characters, e.characters) {
		var text []byte
		for _, character := range padded {
			if e.size == 1 {
				text = append(text, byte(character))
			} else {
				text = utf8.AppendRune(text, rune(uint32(character)))
			}
		}
		texts = append(texts, strings.TrimRight(string(text), "\x00"))
	}
	return texts
}

// loadFloat16Table returns the value of every float16. A lookup is several
// times faster than a conversion.
var loadFloat16Table = sync.OnceValue(func() *[1 << 16]float32 {
	table := new([1 << 16]float32)
	for bits := range table {
		table[bits] = float16.Frombits(uint16(bits)).Float32()
	}
	return table
})

// decodeValues fills values from raw, whose bytes it may reorder.
func decodeValues[T float32 | float64](values []T, raw []byte, e element) {
	if e.bigEndian {
		for value := range slices.Chunk(raw, e.size) {
			slices.Reverse(value)
		}
	}
	le := binary.LittleEndian
	switch e.code {
	case "f2":
		table := loadFloat16Table()
		for i := range values {
			values[i] = T(table[le.Uint16(raw[2*i:])])
		}
	case "f4":
		for i := range values {
			values[i] = T(math.Float32frombits(le.Uint32(raw[4*i:])))
		}
	case "f8":
		for i := range values {
			values[i] = T(math.Float64frombits(le.Uint64(raw[8*i:])))
		}
	default:
		signed, spare := e.code[0] == 'i', 64-8*e.size
		for i := range values {
			var bits uint64
			for j, b := range raw[e.size*i:][:e.size] {
				bits |= uint64(b) << (8 * j)
			}
			if signed {
				values[i] = T(int64(bits<<spare) >> spare)
			} else {
				values[i] = T(bits)
			}
		}
	}
}
