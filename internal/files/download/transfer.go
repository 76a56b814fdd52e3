package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.org/tunereg/internal/files/checksum"
	"example.org/tunereg/internal/files/gunzip"
	"example.org/tunereg/internal/files/output"
)

// maxRetryDelay is the longest server-requested delay after which a download is retried.
const maxRetryDelay = 10 * time.Minute

var errIdleTimeout = errors.New("no data within the idle timeout")

// A transfer downloads one file from its source to its path.
type transfer struct {
	File
	source      source
	path        string
	idleTimeout time.Duration
}

// partPath is the path of the partial download.
func (t transfer) partPath() string { return t.path + ".part" }

func (t transfer) receivedBytes() int64 {
	part, err := os.Stat(t.partPath())
	if err != nil {
		return 0
	}
	return part.Size()
}

// fetchRemainder sends one request for the missing bytes, and installs the file if its checksum matches.
func (t transfer) fetchRemainder(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.idleTimeout, func() { cancel(fmt.Errorf("%w of %v", errIdleTimeout, t.idleTimeout)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.source.url.String(), nil)
	if err != nil {
		return backoff.Permanent(err)
	}
	// An explicit Accept-Encoding keeps net/http, and the server, from decompressing a .gz file.
	request.Header.Set("Accept-Encoding", "gzip")
	offset := t.receivedBytes()
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := (&http.Client{Transport: t.source}).Do(request)
	if err != nil {
		return errors.Unwrap(err) // the wrapper only repeats the URL
	}
	defer func() { _ = response.Body.Close() }()

	body := io.TeeReader(response.Body, writerFunc(func() { watchdog.Reset(t.idleTimeout) }))
	switch response.StatusCode {
	case http.StatusOK:
		err = t.receive(body, 0)
	case http.StatusPartialContent:
		err = t.receive(body, offset)
	case http.StatusRequestedRangeNotSatisfiable: // the partial file is complete
	default:
		err = t.newStatusError(response)
	}
	if err != nil {
		return err
	}
	return t.install()
}

func (t transfer) receive(body io.Reader, offset int64) error {
	part, err := os.OpenFile(t.partPath(), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return backoff.Permanent(err)
	}
	if err = part.Truncate(offset); err == nil {
		maxBytes := 2*t.Size + 1024 // a gzip encoding may add a little
		_, err = io.Copy(io.NewOffsetWriter(part, offset), io.LimitReader(body, maxBytes-offset))
	}
	return cmp.Or(err, part.Close())
}

// install moves the partial file to its path, or deletes it if the checksum differs. Servers
// send "Content-Encoding: gzip" both for a .gz file and for one that they compressed in
// transit, so only the checksum determines whether to decompress it.
func (t transfer) install() error {
	defer func() { _ = os.Remove(t.partPath()) }()
	sum, err := checksum.HashFile(t.partPath())
	if err != nil {
		return err
	}
	if sum == t.SHA256 {
		return os.Rename(t.partPath(), t.path)
	}
	if output.ReplaceFile(t.path, t.decompress) != nil {
		return fmt.Errorf("received %d bytes with SHA-256 %s, not %d with %s", t.receivedBytes(), sum, t.Size, t.SHA256)
	}
	return nil
}

func (t transfer) decompress(w io.Writer) error {
	part, err := os.Open(t.partPath())
	if err != nil {
		return err
	}
	defer func() { _ = part.Close() }()
	content, err := gunzip.NewReader(part)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(w, hash), io.LimitReader(content, t.Size))
	if hex.EncodeToString(hash.Sum(nil)) != t.SHA256 {
		return errors.New("the checksum of the decompressed file differs")
	}
	return err
}

// newStatusError converts an unsuccessful response to an error that carries the retry policy.
func (t transfer) newStatusError(response *http.Response) error {
	status := response.StatusCode
	err := fmt.Errorf("the server responded with %s", response.Status)
	if status == http.StatusUnauthorized && t.source.token != "" {
		err = fmt.Errorf("%w to the token in HF_TOKEN", err)
	}
	if status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
		return backoff.Permanent(err)
	}
	switch delay := parseRetryDelay(response.Header); {
	case delay > maxRetryDelay:
		return backoff.Permanent(fmt.Errorf("%w, with a retry delay of %v", err, delay.Round(time.Second)))
	case delay > 0:
		return fmt.Errorf("%w: %w", err, &backoff.RetryAfterError{Duration: delay})
	}
	return err
}

// A writerFunc is called on each write, and discards what is written.
type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}
