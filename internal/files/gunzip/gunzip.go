// Package gunzip reads files that may or may not have been compressed.
package gunzip

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/gzip"
)

// NewReader returns the content of r, decompressed if it has gzip's magic
// number. The extension is unreliable: browsers decompress a download and keep
// its name.
func NewReader(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}
