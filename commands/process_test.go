//go:build unix

package commands_test

import (
	"bufio"
	"io"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

func TestNoProcessOfATrainerIsLeftRunning(t *testing.T) {
	// Under nohup a child would inherit an ignored SIGHUP. One that is caught, it does not.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)

	for name, stopSignal := range map[string]os.Signal{
		"its trial ends": nil, "Ctrl-C": os.Interrupt, "a closed terminal": syscall.SIGHUP, "kill -9": os.Kill,
	} {
		t.Run(name, func(t *testing.T) {
			self := enterTempDir(t)
			requireNoError(t, syscall.Mkfifo("alive", 0o600))
			if stopSignal == nil {
				writeFile(t, "failure-mode", "child, left behind")
			} else {
				writeFile(t, "failure-mode", "child, waited for")
			}
			p := startProcess(t, "tune --budget 1"+wideRangeFlag+" -- "+self+" trainer {l2}")
			alive, err := os.Open("alive")
			requireNoError(t, err)
			defer func() { requireNoError(t, alive.Close()) }()
			_, err = bufio.NewReader(alive).ReadString('\n')
			requireNoError(t, err)

			if stopSignal != nil {
				requireNoError(t, p.Process.Signal(stopSignal))
			}
			// The pipe ends when the trainer and its child both have.
			ended := make(chan struct{})
			go func() {
				_, _ = io.Copy(io.Discard, alive)
				close(ended)
			}()
			select {
			case <-ended:
			case <-time.After(20 * time.Second):
				t.Error("a process is still running")
			}
			_ = p.Wait() // its status depends on the signal
		})
	}
}
