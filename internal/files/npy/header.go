// Package npy reads and writes NumPy's .npy files, plain or gzipped.
//
// It parses the format itself because npyio has no float16, allocates the size
// that a header declares, and panics on a corrupt one.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// MaxValues is the maximum number of values in a file: 4 GiB as float32.
const MaxValues = 1 << 30

var (
	errTruncated     = errors.New("the file is truncated")
	errCorruptHeader = errors.New("the header is corrupt")
)

const (
	magic = "\x93NUMPY"
	// maxHeader is NumPy's own limit on the length of a header.
	maxHeader = 10000
)

// A header is a Python dictionary, with its keys in any order.
var (
	descrKey = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	orderKey = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeKey = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([0-9L, ]*)\)`)
	number   = regexp.MustCompile(`[0-9]+`)
)

type header struct {
	element element
	// fortran is set for column-major order.
	fortran bool
	shape   shape
}

type shape []int

func (s shape) valueCount() int {
	count := 1
	for _, length := range s {
		count *= length
	}
	return count
}

// String formats the shape as Python does.
func (s shape) String() string {
	if len(s) == 1 {
		return fmt.Sprintf("(%d,)", s[0])
	}
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(s)), "[]"), " ", ", ") + ")"
}

func readHeader(r io.Reader) (header, error) {
	var start [len(magic) + 2]byte
	n, err := io.ReadFull(r, start[:])
	switch {
	case errors.Is(err, io.EOF):
		return header{}, errors.New("the file is empty")
	case string(start[:2]) == "PK":
		return header{}, errors.New("this is a zip or .npz archive: unzip it, or save the array with numpy.save")
	case !strings.HasPrefix(magic, string(start[:min(n, len(magic))])):
		return header{}, errors.New("not a NumPy .npy file")
	case err != nil:
		return header{}, wrapTruncation(err, "in its header")
	}

	var length [4]byte
	switch version := start[len(magic)]; version {
	case 1:
		_, err = io.ReadFull(r, length[:2])
	case 2, 3:
		_, err = io.ReadFull(r, length[:])
	default:
		return header{}, fmt.Errorf("unknown version %d of the .npy format", version)
	}
	if err != nil {
		return header{}, wrapTruncation(err, "in its header")
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxHeader {
		return header{}, fmt.Errorf("the header declares %d bytes; the limit is %d", size, maxHeader)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, wrapTruncation(err, "in its header")
	}
	return parseHeader(string(text))
}

func parseHeader(text string) (header, error) {
	descr, order, lengths := descrKey.FindStringSubmatch(text), orderKey.FindStringSubmatch(text), shapeKey.FindStringSubmatch(text)
	if descr == nil || order == nil || lengths == nil {
		return header{}, errCorruptHeader
	}
	element, err := parseElement(descr[1])
	if err != nil {
		return header{}, err
	}
	h := header{element: element, fortran: order[1] == "True"}
	count := max(1, element.characters)
	for _, digits := range number.FindAllString(lengths[1], -1) {
		length, err := strconv.Atoi(digits)
		if length == 0 {
			return header{}, fmt.Errorf("the array is empty: its shape is (%s)", lengths[1])
		}
		if err != nil || length > MaxValues/count {
			return header{}, fmt.Errorf("the shape (%s) is over the limit of %d values", lengths[1], MaxValues)
		}
		count *= length
		h.shape = append(h.shape, length)
	}
	return h, nil
}

// wrapTruncation turns an early end of file into errTruncated, and returns
// other errors unchanged.
func wrapTruncation(err error, where string) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends %s", errTruncated, where)
	}
	return err
}
