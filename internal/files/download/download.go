// Package download fetches files of known checksum into the user's cache directory.
package download

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"

	"example.org/tunereg/internal/files/checksum"
	"example.org/tunereg/internal/files/output"
)

// A File is a download whose content is known in advance.
type File struct {
	// Name is its name in the cache directory.
	Name   string
	URL    string
	Size   int64
	SHA256 string
	// ManualHint completes the error message "download it manually and ...".
	ManualHint string
}

// A Cache is a directory of downloads.
type Cache struct {
	// Dir is the directory; if empty, "tunereg" in the user's cache directory.
	Dir string
	// Log receives a line for each download and retry.
	Log io.Writer
	// InitialBackoff is the approximate delay before the first retry. It grows exponentially.
	InitialBackoff time.Duration
	// IdleTimeout is the maximum time between two reads of the response body.
	IdleTimeout time.Duration
	// Hub configures access to the files whose URL is on the Hugging Face Hub.
	Hub Hub
}

// UserCache returns the cache that commands share.
func UserCache() Cache {
	return Cache{Log: io.Discard, InitialBackoff: time.Second, IdleTimeout: time.Minute, Hub: readHubEnvironment()}
}

// maxAttempts is the number of consecutive requests that may fail without receiving new bytes.
const maxAttempts = 4

func (c Cache) resolvePath(file File) (string, error) {
	if c.Dir != "" {
		return filepath.Join(c.Dir, file.Name), nil
	}
	userDir, err := os.UserCacheDir()
	return filepath.Join(userDir, "tunereg", file.Name), err
}

// Find returns the path of a verified copy of the file, if the cache holds one.
func (c Cache) Find(file File) (path string, found bool) {
	path, err := c.resolvePath(file)
	if err != nil {
		return "", false
	}
	sum, err := checksum.HashFile(path)
	return path, err == nil && sum == file.SHA256
}

// Get is Find that downloads a missing file. An interrupted download leaves a
// partial file, from which the next one resumes.
func (c Cache) Get(ctx context.Context, file File) (string, error) {
	if path, found := c.Find(file); found {
		return path, nil
	}
	path, err := c.resolvePath(file)
	if err != nil {
		return "", fmt.Errorf("no cache directory for %s (%w): download it manually and %s", file.URL, err, file.ManualHint)
	}
	source, err := c.Hub.resolveSource(file.URL)
	if err != nil {
		return "", err
	}

	fmt.Fprintf(c.Log, "Downloading %s (%.1f MB) to %s\n", source, float64(file.Size)/1e6, path)
	err = c.download(ctx, transfer{File: file, source: source, path: path, idleTimeout: c.IdleTimeout})
	switch {
	case err == nil:
		return path, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	default:
		return "", fmt.Errorf("cannot download %s (%w): download it manually and save it as %s, or %s",
			source, err, path, file.ManualHint)
	}
}

func (c Cache) download(ctx context.Context, t transfer) error {
	if err := output.MakeDir(filepath.Dir(t.path)); err != nil {
		return err
	}
	// The lock only avoids duplicate downloads; correctness depends on the checksum alone.
	lock := flock.New(t.path + ".lock")
	_, _ = lock.TryLockContext(ctx, c.InitialBackoff)
	defer func() { _ = lock.Close() }()

	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval = c.InitialBackoff
	failureCount, maxReceived := 0, t.receivedBytes()
	attempt := func() (any, error) {
		if _, found := c.Find(t.File); found {
			return nil, nil // another process fetched it meanwhile
		}
		err := t.fetchRemainder(ctx)
		failureCount++
		if received := t.receivedBytes(); received > maxReceived {
			failureCount, maxReceived = 0, received
			delays.Reset()
		}
		if err != nil && failureCount == maxAttempts {
			return nil, backoff.Permanent(err)
		}
		return nil, err
	}
	logRetry := func(err error, _ time.Duration) { fmt.Fprintf(c.Log, "Retrying: %v\n", err) }
	_, err := backoff.Retry(ctx, attempt,
		backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0), backoff.WithNotify(logRetry))
	return err
}
