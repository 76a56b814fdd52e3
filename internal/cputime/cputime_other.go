//go:build !unix

package cputime

import "time"

var started = time.Now()

// readCPUTime falls back on wall-clock time.
func readCPUTime() time.Duration { return time.Since(started) }
