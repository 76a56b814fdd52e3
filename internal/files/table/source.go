package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	errTooLarge   = fmt.Errorf("larger than the limit of %d GiB", MaxBytes>>30)
	errRowTooLong = fmt.Errorf("a row is longer than the limit of %d MiB; is a quote left open?", MaxRowBytes>>20)
)

// A source gives encoding/csv what it expects, UTF-8 with a line feed ending
// every line, and keeps it from buffering without bound.
type source struct {
	text       *bufio.Reader
	total, row int64 // bytes read in all, and since endRow
}

// ErrUnknownEncoding marks an Options.Encoding that names none.
var ErrUnknownEncoding = errors.New("unknown encoding")

func newSource(r io.Reader, encoding string) (*source, error) {
	decoder := transform.Transformer(transform.Nop)
	if encoding != "" {
		known, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, fmt.Errorf("%w %q", ErrUnknownEncoding, encoding)
		}
		if known != unicode.UTF8 { // whose decoder would hide bad bytes
			decoder = known.NewDecoder()
		}
	}
	return &source{text: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(decoder)))}, nil
}

func (s *source) endRow() { s.row = 0 }

func (s *source) Read(p []byte) (int, error) {
	switch {
	case s.total > MaxBytes:
		return 0, errTooLarge
	case s.row > MaxRowBytes:
		return 0, errRowTooLong
	}
	n, err := s.text.Read(p)
	s.total += int64(n)
	s.row += int64(n)

	// Excel on a Mac ends lines with a carriage return alone.
	for rest := p[:n]; ; {
		i := bytes.IndexByte(rest, '\r')
		if i < 0 {
			return n, err
		}
		next := rest[i+1:]
		if len(next) == 0 {
			next, _ = s.text.Peek(1) // the next Read meets the same error
		}
		if len(next) == 0 || next[0] != '\n' {
			rest[i] = '\n'
		}
		rest = rest[i+1:]
	}
}
