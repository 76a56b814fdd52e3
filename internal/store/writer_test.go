package store

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"example.org/tunereg/core"
)

// A fullDisk fails with ENOSPC after freeBytes bytes.
type fullDisk struct {
	*os.File
	freeBytes int
}

func (d *fullDisk) Write(p []byte) (int, error) {
	n, err := d.File.Write(p[:min(len(p), d.freeBytes)])
	d.freeBytes -= n
	if err == nil && n < len(p) {
		d.freeBytes = 1 << 20 // space is freed after the failed write
		return n, syscall.ENOSPC
	}
	return n, err
}

func TestFullDiskLosesOnlyFailedWrites(t *testing.T) {
	description := core.Description{Regularizers: []core.Regularizer{{Name: "a"}}}
	for _, freeBytes := range []int{0, 200, 700, 3000} {
		dir := t.TempDir()
		w, err := NewWriter(dir, Manifest{})
		if err != nil {
			t.Fatal(err)
		}
		setup, err := w.AddSetup(NewSetup(core.Experiment{Name: "toy"}, core.Options{}, description, nil))
		w.journal.file = &fullDisk{File: w.journal.file.(*os.File), freeBytes: freeBytes}
		writtenCount := -1
		for err == nil {
			writtenCount++
			trial := core.Trial{Proposal: core.Proposal{Lambda: []float64{float64(writtenCount)}}, Observation: core.Diverged(1)}
			err = w.AddModels(setup, core.History{trial})
		}
		if !errors.Is(err, syscall.ENOSPC) || !errors.Is(w.Close(), syscall.ENOSPC) {
			t.Fatalf("with %d free bytes: got %v", freeBytes, err)
		}
		s, err := Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(s.Models(setup)); got < writtenCount || len(s.CorruptLines) > 0 {
			t.Errorf("with %d free bytes: %d models of %d, and the corrupt lines %v", freeBytes, got, writtenCount, s.CorruptLines)
		}
	}
}
