//go:build unix

package coprocess

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestLineLimit(t *testing.T) {
	script := fmt.Sprintf("head -c %d /dev/zero; echo; exec cat /dev/zero", MaxLineBytes)
	process, err := Start(t.Context(), []string{"sh", "-c", script}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if line, err := process.ReceiveLine(); err != nil || len(line) != MaxLineBytes {
		t.Errorf("a line at the limit gives %d bytes and %v", len(line), err)
	}
	for range 2 {
		if _, err := process.ReceiveLine(); !errors.Is(err, ErrLineTooLong) {
			t.Errorf("an endless line gives %v", err)
		}
	}
	if err := process.Close(); err == nil {
		t.Error("the program exited normally, expected a broken pipe")
	}
}
