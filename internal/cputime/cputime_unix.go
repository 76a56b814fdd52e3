//go:build unix

package cputime

import (
	"syscall"
	"time"
)

// readCPUTime returns the user and system time of this process so far.
func readCPUTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
