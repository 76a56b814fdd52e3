// Package cputime times benchmarks by CPU time, which other processes affect
// far less than wall-clock time.
package cputime

import (
	"testing"
	"time"
)

// MeasureLoop runs work as a benchmark's loop. It reports the CPU time of one run as ns/op,
// and returns it.
func MeasureLoop(b *testing.B, work func()) time.Duration {
	b.Helper()
	start := readCPUTime()
	for b.Loop() {
		work()
	}
	perRun := (readCPUTime() - start) / time.Duration(b.N)
	b.ReportMetric(float64(perRun.Nanoseconds()), "ns/op")
	return perRun
}
